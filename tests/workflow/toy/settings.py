from pathlib import Path

from pydantic import PositiveFloat

from relulab.studies.contract import Settings

DEFAULT_RATE = 0.5


class DataSettings(Settings):
    source: str = "data/number.txt"

    def input_files(self):
        return [Path(self.source)]


class TrainSettings(Settings):
    rate: PositiveFloat = DEFAULT_RATE
    seed: int = 0

    def scale(self, number):
        return number * self.rate


class ToySettings(Settings):
    data: DataSettings = DataSettings()
    train: TrainSettings = TrainSettings()
