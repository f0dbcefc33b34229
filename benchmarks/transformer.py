"""Times a small pretrained transformer in eager PyTorch, with Inductor, and with hone's back end.

It needs `pip install transformers`, and fetches the model from the Hugging Face hub.
"""

import argparse
import importlib
import logging
import statistics
import time

import hone
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--budget", default="10s", help="for each part")
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hone").setLevel(logging.INFO)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    model = importlib.import_module("transformers").AutoModel.from_pretrained(options.model).eval()
    tokens = torch.randint(model.config.vocab_size, (options.batch, options.tokens))
    sides = {
        "eager": model,
        "Inductor": torch.compile(model),
        "hone": torch.compile(model, backend=hone.backend, options={"budget": options.budget}),
    }
    first, errors, wanted = {}, {}, model(tokens)[0]
    for name, side in sides.items():
        start = time.monotonic()
        errors[name] = (side(tokens)[0] - wanted).abs().max().item()
        first[name] = time.monotonic() - start
    times: dict[str, list[float]] = {name: [] for name in sides}
    for turn in range(options.rounds):
        for name in list(sides)[:: 1 if turn % 2 else -1]:
            start = time.perf_counter()
            sides[name](tokens)
            times[name].append(time.perf_counter() - start)
    print(f"The largest output is {wanted.abs().max().item():.2g}.")
    print("| | ms | speedup | largest difference | first call, s |\n|---|---|---|---|---|")
    for name, own in times.items():
        speedup = statistics.median(eager / one for eager, one in zip(times["eager"], own, strict=True))
        print(
            f"| {name} | {1e3 * statistics.median(own):.1f} | {speedup:.2f} | {errors[name]:.1g} | {first[name]:.0f} |"
        )


if __name__ == "__main__":
    main()
