"""The yardstick for a request's cost: a FastAPI route that only parses the body."""

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class Body(BaseModel):
    series: list[list[float | None]]


@app.post("/parse")
async def parse(body: Body):
    return {"n_series": len(body.series)}
