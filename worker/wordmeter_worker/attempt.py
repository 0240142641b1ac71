"""One attempt at a job, from its data set to its end."""

import logging
import warnings

from sqlalchemy.exc import OperationalError

from wordmeter.errors import NoStructureWarning, StorageError, WordmeterError
from wordmeter.estimator import Progress
from wordmeter.store import Store
from wordmeter.store.jobs import Lease, LeaseLostError
from wordmeter_worker.collect import collect
from wordmeter_worker.evaluate import evaluate
from wordmeter_worker.train import train, update

log = logging.getLogger("wordmeter")

JOBS = {"train": train, "update": update, "evaluate": evaluate, "collect": collect}


def attempt(store: Store, lease: Lease, progress: Progress) -> None:
    """Run a job. Faults of the machine are tried again; faults of the input or the code end it."""
    try:
        with warnings.catch_warnings(action="ignore", category=NoStructureWarning):
            JOBS[lease.job.kind](store, lease, progress)
    except LeaseLostError:
        pass
    except MemoryError:
        store.jobs.retry(lease, "It ran out of memory.")
    except StorageError as error:
        store.jobs.retry(lease, str(error))
    except OperationalError:
        store.jobs.retry(lease, "The database was out of reach.")
    except ModuleNotFoundError as error:
        store.jobs.fail(lease, f"This worker lacks {error.name}. Install wordmeter there with the `all` extra.")
    except WordmeterError as error:
        store.jobs.fail(lease, str(error))
    except Exception as error:
        log.exception("A job failed unexpectedly", extra={"fields": {"job": lease.job.id}})
        store.jobs.fail(lease, f"An unexpected {type(error).__name__} ended the job. The worker's log has its stack.")
