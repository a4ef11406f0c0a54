"""The rows for convolution, and for image pipelines against Halide."""

from dataclasses import replace

from .entrants import HALIDE, ONEDNN, Row, ours

# Each distinct layer at batch 1: side of the input, channels, filters, window, stride, groups.
Layer = tuple[int, int, int, int, int, int]


def resnet18() -> list[Layer]:
    layers = [(224, 3, 64, 7, 2, 1), (56, 64, 64, 3, 1, 1)]
    for side, width in ((56, 64), (28, 128), (14, 256)):
        layers += [(side, width, 2 * width, window, 2, 1) for window in (3, 1)]
        layers += [(side // 2, 2 * width, 2 * width, 3, 1, 1)]
    return layers


def mobilenet_v2() -> list[Layer]:
    layers = [(224, 3, 32, 3, 2, 1)]
    side, channels = 112, 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
    stages += [(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = channels * expansion
            if expansion > 1:
                layers.append((side, channels, inner, 1, 1, 1))
            layers.append((side, inner, inner, 3, stride, inner))
            side //= stride
            layers.append((side, inner, width, 1, 1, 1))
            channels = width
    return list(dict.fromkeys([*layers, (side, channels, 1280, 1, 1, 1)]))


def convolution_rows() -> list[Row]:
    peers = (ONEDNN, replace(ONEDNN, name="oneDNN, channels last", variant="channels last"))
    networks = {"resnet18": resnet18(), "mobilenet_v2": mobilenet_v2()}
    rows = [
        Row("conv", name, "conv2d", layer, peers, 0.8)
        for name, layers in networks.items()
        for layer in layers
    ]
    square = [layer for layer in resnet18() if layer[3:5] == (3, 1)]
    rows += [Row("winograd", "", "winograd", s, peers, None, ours("winograd")) for s in square]
    planar = [*square, (56, 24, 144, 1, 1, 1), (56, 144, 144, 3, 1, 144)]
    rows += [Row("planar", "", "conv2d", s, peers, None, ours("planar")) for s in planar]
    by_hand = (replace(ours("by taps"), name="a product for each tap"),)
    return rows + [
        Row("language", "windows-conv2d", "conv2d", layer, by_hand, 0.9, ours("windows"))
        for layer in (square[0], square[2])
    ]


def pipeline_rows() -> list[Row]:
    names = ("blur", "harris", "unsharp", "resize")
    peers = (HALIDE, replace(HALIDE, name="Halide, fewer stages", variant="fewer stages"))
    return [Row("pipeline", name, name, (1080, 1920), peers, 1.0) for name in names]
