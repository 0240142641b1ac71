"""The page at /docs, and the order and wording of the OpenAPI document that it shows."""

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

DESCRIPTION = """\
Turns load curves, or any time series, into short words, and classifies them.

Open a route and press **Execute**. Every example runs as it stands on `wordmeter serve --demo`, whose household days
are synthetic. With your own readings:

1. **[Upload](#/Data%20sets/create_dataset)** them, and note the data set's `id`. For a file, set the body's type to
   `multipart/form-data`.
2. **[Train](#/Jobs/train)** a model on that `id`, and **[follow the job](#/Jobs/get_job)** until it has succeeded.
3. Ask the model for **[words](#/Words%20and%20classes/encode)** or, if its kind is `hcw`,
   for **[classes](#/Words%20and%20classes/predict)**.

If the server has API keys, enter one under **Authorize**.
"""
GROUPS = {
    "Data sets": "Series that the service keeps, to learn from.",
    "Jobs": "Training and evaluating take a while, so a worker does them. Start a job, then follow it.",
    "Words and classes": "Send series, and get an answer for each. Nothing is stored.",
    "Models": "Each training makes a numbered version, which never changes. An alias is a name for one.",
    "Pictures": "A model's report, and its plots as SVG or PNG.",
    "Collections": "The words of many meters' days, kept so that they can be searched.",
    "Similar days, atypical days and segments": "Questions to ask of a collection.",
    "Drift and updates": "Whether a model still fits new readings, and how to refresh it.",
    "Health": "For load balancers and monitoring.",
}
STATIC_URL = "/static-offline-docs"
SWAGGER = {"validatorUrl": None, "tryItOutEnabled": True, "defaultModelsExpandDepth": 0, "showCommonExtensions": False}
# A route that takes series has some twenty options in its query. A JSON body holds its own, so they are hidden beside
# it. For a file they come after the body, and side by side.
STYLE = """<style>
.swagger-ui .info { margin: 30px 0; }
.swagger-ui .opblock .opblock-summary-path { flex-shrink: 0; }
.swagger-ui pre.curl { max-height: 140px; }
.swagger-ui .opblock-section:has(option[value="multipart/form-data"]) {
  &:has(option[value="application/json"]:checked) tr[data-param-in="query"] { display: none; }
  &:not(:has(option[value="application/json"]:checked)) {
    display: flex; flex-direction: column;
    .opblock-section-request-body { order: -1; }
    .parameters-container {
      thead, .parameter__in { display: none; }
      tbody { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 0 30px; }
      tr, td { display: block; width: auto; max-width: none; padding: 0; margin: 0; }
      tr { margin-bottom: 16px; }
      p { margin: 0 0 4px; font-size: 13px; }
    }
  }
}
</style>"""
END_OF_SENTENCE = re.compile(r"\.(?:\s+|$)")


def install(app: FastAPI) -> None:
    """Serve the explorer, and have each route's docstring give its summary."""
    plain_document = app.openapi

    def document() -> dict[str, Any]:
        return app.openapi_schema or _worded(plain_document())

    async def explorer(request: Request) -> HTMLResponse:
        root = request.scope.get("root_path", "")
        page = get_swagger_ui_html(
            openapi_url=f"{root}{app.openapi_url}",
            title=app.title,
            swagger_js_url=f"{root}{STATIC_URL}/swagger-ui-bundle.js",
            swagger_css_url=f"{root}{STATIC_URL}/swagger-ui.css",
            swagger_favicon_url=f"{root}{STATIC_URL}/favicon.png",
            swagger_ui_parameters=SWAGGER,
        )
        return HTMLResponse(bytes(page.body).decode().replace("</head>", f"{STYLE}</head>"))

    app.openapi = document  # type: ignore[method-assign]
    app.add_route("/docs", explorer, include_in_schema=False)


def _worded(document: dict[str, Any]) -> dict[str, Any]:
    document["info"]["description"] = DESCRIPTION
    document["tags"] = [{"name": name, "description": text} for name, text in GROUPS.items()]
    for operations in document["paths"].values():
        for operation in operations.values():
            _summarize(operation)
        for parameter in operations.get("get", {}).get("parameters", []):
            if "png" in parameter["schema"].get("enum", ()):
                # The explorer shows a PNG as a picture, but an SVG as its source.
                parameter["example"] = "png"
    return document


def _summarize(operation: dict[str, Any]) -> None:
    """Replace FastAPI's own summary, which only repeats the route's name, with its description's first sentence."""
    if operation["summary"] == operation["operationId"].replace("_", " ").title():
        summary, *rest = END_OF_SENTENCE.split(operation.get("description", operation["summary"]), maxsplit=1)
        operation["summary"], operation["description"] = summary.replace("`", ""), "".join(rest)
