"""Everything that the service keeps: data sets, model versions, collections, jobs and keys."""

from wordmeter.settings import Settings
from wordmeter.store.collections import Collections
from wordmeter.store.database import Database
from wordmeter.store.datasets import Datasets
from wordmeter.store.files import Files
from wordmeter.store.jobs import Jobs
from wordmeter.store.keys import Keys
from wordmeter.store.queue import Queue
from wordmeter.store.registry import Registry


class Store:
    """One process's way to the database, the files and the queue."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.files = Files(self.database, settings)
        self.queue = Queue(settings)
        self.keys = Keys(self.database)
        self.datasets = Datasets(self.database, self.files)
        self.collections = Collections(self.database, self.files)
        self.jobs = Jobs(self.database, self.queue, settings)
        self.registry = Registry(self.database, self.files)
