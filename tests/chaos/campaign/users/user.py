"""What all users have."""

import random

from dfs.client import Client


class User:
    rest_s = 0.5

    def __init__(self, scene, name):
        self.name = name
        self.steps = 0
        self._scene = scene
        self._insist = scene.insist
        self._client = Client.connect(scene.settings)
        self._namespace = self._client.namespace
        self._random = random.Random(f"{scene.seed} {name}")

    def step(self):
        raise NotImplementedError

    def check(self):
        """Called once the faults have stopped and the cluster has healed."""

    def close(self):
        self._client.close()

    def _read(self, path, offset=0):
        return self._insist(lambda: self._client.open(path).read(offset))

    def _delete(self, path):
        self._insist(self._namespace.remove, path, recursive=True, skip_trash=True, missing_ok=True)
