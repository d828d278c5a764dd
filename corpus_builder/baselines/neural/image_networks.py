"""VGG19 and ResNet-18 without their classifiers. Layer names are those of the published weights."""

from itertools import pairwise

from torch import Tensor, nn


class Vgg19(nn.Module):
    """Gives pool5 and fc7."""

    hub_name = "timm/vgg19.tv_in1k"
    global_size = 4096

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential()
        channels = 3
        for width, depth in ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4)):
            for before, after in pairwise([channels] + [width] * depth):
                self.features.append(nn.Conv2d(before, after, 3, padding=1)).append(nn.ReLU(inplace=True))
            self.features.append(nn.MaxPool2d(2))
            channels = width
        self.fc6, self.fc7 = nn.Linear(512 * 7 * 7, 4096), nn.Linear(4096, 4096)

    @staticmethod
    def adapt(name: str, weight: Tensor) -> tuple[str, Tensor]:
        """timm stores the two dense layers as convolutions, and torchvision as parts of its classifier."""
        layer, _, part = name.rpartition(".")
        dense = {"pre_logits.fc1": "fc6", "pre_logits.fc2": "fc7", "classifier.0": "fc6", "classifier.3": "fc7"}
        if layer not in dense:
            return name, weight
        return f"{dense[layer]}.{part}", weight.flatten(1) if part == "weight" else weight

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pool5 = self.features(pixels)
        return pool5, self.fc7(self.fc6(pool5.flatten(1)).relu()).relu()


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(before, after, 1, stride, bias=False)).append(nn.BatchNorm2d(after))

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())) + self.downsample(maps)
        return summed.relu()


class ResNet18(nn.Module):
    """Gives the last map, which has pool5's shape, and its mean."""

    hub_name = "timm/resnet18.a1_in1k"
    global_size = 512

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(before, after), _Block(after, after))
            for before, after in pairwise((64, 64, 128, 256, 512))
        )

    @staticmethod
    def adapt(name: str, weight: Tensor) -> tuple[str, Tensor]:
        return name, weight

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        maps = nn.functional.max_pool2d(self.bn1(self.conv1(pixels)).relu(), 3, 2, 1)
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        return maps, maps.mean((2, 3))


NETWORKS: dict[str, type[Vgg19 | ResNet18]] = {"vgg19": Vgg19, "resnet18": ResNet18}
