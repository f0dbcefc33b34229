"""Layers that run together, band by band, against eager PyTorch."""

import pytest
import torch
import torch.nn.functional as F
from built import Built

# The wide values between the layers are too large for any core's cache.
NARROW, WIDE, HEIGHT, WIDTH = 16, 96, 61, 50
WEIGHTS = {"up": [WIDE, NARROW, 1, 1], "down": [NARROW, WIDE, 1, 1], "d3": [WIDE, 1, 3, 3], "d5": [WIDE, 1, 5, 5]}
WEIGHTS |= {"wide": [WIDE], "narrow": [NARROW]}
START = "a = x.permute(0, 3, 1, 2); h = relu(batch_norm(conv2d(a, up), wide, wide, eps=3))"
END = "z = batch_norm(conv2d(h, down), narrow, narrow, eps=3)"


@pytest.mark.parametrize(
    ("lines", "constant", "batches"),
    [
        (f"{START}; h = relu(conv2d(h, d3, padding=1, groups={WIDE})); {END} + a", True, [7]),
        (f"{START}; h = conv2d(h, d5, None, 2, 2, 1, {WIDE}); {END}", False, [8, 1, 3]),
        (f"{START}; z = max_pool2d(conv2d(h, d3, None, 1, (0, 2), 2, {WIDE}), 3, 2, 1)", True, [8]),
    ],
)
def test_bands_give_what_whole_layers_give(tmp_path, lines, constant, batches):
    generator = torch.Generator().manual_seed(1)
    weights = {name: torch.randint(-2, 3, shape, generator=generator).float() for name, shape in WEIGHTS.items()}
    weights = {name: one for name, one in weights.items() if name in lines}
    weights |= {name: one.sign().abs() * 12 + 1 for name, one in weights.items() if one.ndim == 1}
    code = f"{lines}; y = z.permute(0, 2, 3, 1)"

    def evaluate(batch):
        values = (
            vars(F) | weights | {"x": torch.randint(-3, 4, (batch, HEIGHT, WIDTH, NARROW), generator=generator).float()}
        )
        exec(code, values)
        return values["x"], values["y"]

    task = f"sizes: {{b: {batches[0]}}}\n" + "dynamic:\n  b: range(1, 9)\n" * (len(batches) > 1)
    task += f"inputs:\n  x: f32[b, {HEIGHT}, {WIDTH}, {NARROW}]\n"
    task += "".join(
        f"  {name}: {{type: 'f32{WEIGHTS[name]}', constant: {str(constant).lower()}}}\n" for name in weights
    )
    task += f"outputs:\n  y: f32[b, {', '.join(map(str, evaluate(1)[1].shape[1:]))}]\ncompute: {code}\n"
    built = Built(tmp_path, task, *["--source"] * constant)
    assert built.workspace_bytes(b=batches[0]) < 4 * batches[0] * HEIGHT * WIDTH * WIDE
    for batch in batches:
        x, wanted = evaluate(batch)
        assert torch.equal(built.run(weights | {"x": x}, {"y": wanted.shape}, {"b": batch})["y"], wanted)
