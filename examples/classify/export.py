"""Exports an image classifier from timm as plain C. It takes pixels as files hold them, at any batch size.

python export.py
cc -O3 -march=native -fopenmp classify.c classifier.c -lm -o classify
./classify photo.jpg
"""

import argparse
from pathlib import Path

import hone
import timm
import torch
from timm.data import ImageNetInfo

SIDE = 224


class Classifier(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = timm.create_model(name, pretrained=True)
        self.mean, self.deviation = (torch.tensor(self.net.pretrained_cfg[key]) for key in ("mean", "std"))

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        image = (pixels / 255 - self.mean) / self.deviation
        return {"probabilities": self.net(image.permute(0, 3, 1, 2)).softmax(1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="resnet18.a1_in1k", help="one with ImageNet's 1000 classes")
    model, pixels = (
        Classifier(parser.parse_args().model).eval(),
        torch.randint(256, (2, SIDE, SIDE, 3), dtype=torch.uint8),
    )
    hone.export(model, pixels, name="classifier", dynamic_shapes=[{0: torch.export.Dim("batch", max=64)}])
    labels = ImageNetInfo("imagenet-1k")
    Path("labels.txt").write_text("".join(f"{labels.index_to_description(at)}\n" for at in range(1000)))


if __name__ == "__main__":
    main()
