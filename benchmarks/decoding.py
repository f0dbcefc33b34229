"""Sets the C language model of examples/generate against llama.cpp, on the same codes and scales.

It needs `transformers`, `gguf` and llama.cpp's `llama-bench`. The two sides run in turn, each as a process of its own.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "generate"
TOKENS = 128
NAMES = {"self_attn.q_proj": "attn_q", "self_attn.k_proj": "attn_k", "self_attn.v_proj": "attn_v"}
NAMES |= {"self_attn.o_proj": "attn_output", "mlp.gate_proj": "ffn_gate", "mlp.up_proj": "ffn_up"}
NAMES |= {"mlp.down_proj": "ffn_down", "input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm"}


def add_weight(writer: Any, name: str, module: Any, heads: int = 0) -> None:
    """llama.cpp rotates neighbouring features, so the rows of each of so many `heads` are interleaved."""
    if not hasattr(module, "codes"):
        writer.add_tensor(f"{name}.weight", module.weight.detach().numpy())
        return
    codes, kind = module.codes.view(torch.uint8), gguf.GGMLQuantizationType.Q8_0
    if module.codes.dtype == torch.uint8:
        low, high = torch.stack([codes & 15, codes >> 4], -1).flatten(-2).chunk(2, -1)
        codes, kind = low | high << 4, gguf.GGMLQuantizationType.Q4_0
    rows = torch.cat([module.scales.view(torch.uint8), codes], -1).flatten(1)
    if not torch.equal(torch.from_numpy(gguf.dequantize(rows.numpy(), kind)), module.rows()):
        raise SystemExit(f"{name} has other values in GGUF")
    rows = rows.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2) if heads else rows
    writer.add_tensor(f"{name}.weight", rows.numpy(), raw_dtype=kind)


def write_gguf(step: Any, config: Any, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    add_weight(writer, "token_embd", step.embedding)
    add_weight(writer, "output_norm", step.norm)
    if step.head is not step.embedding:
        add_weight(writer, "output", step.head)
    heads = {"attn_q": config.num_attention_heads, "attn_k": config.num_key_value_heads}
    for at, layer in enumerate(step.layers):
        for own, name in NAMES.items():
            add_weight(writer, f"blk.{at}.{name}", layer.get_submodule(own), heads.get(name, 0))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_hone(folder: Path, count: int, prompt: list[int]) -> float:
    """The seconds of the whole process."""
    start = time.perf_counter()
    subprocess.run(["./generate", str(count), *map(str, prompt)], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def rate_of_llama(program: str, path: Path) -> float:
    """The better of its two forms of attention."""
    words = ["-m", str(path), "-p", "0", "-n", str(TOKENS), "-r", "1", "-fa", "0,1", "-o", "json"]
    threads = ["-t", str(len(os.sched_getaffinity(0)))]
    done = subprocess.run([program, *words, *threads], check=True, capture_output=True)
    return float(max(one["avg_ts"] for one in json.loads(done.stdout)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--llama-bench", default="llama-bench", help="the program")
    parser.add_argument("--bits", type=int, nargs="+", default=[8, 4])
    parser.add_argument("--budget", help="for tuning; by default none")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--out", type=Path, help="a folder that keeps the files")
    options, example = parser.parse_args(), runpy.run_path(str(EXAMPLE / "export.py"))
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    prompt = tokenizer.encode("The capital of France is")
    print(
        "| bits | hone, tokens a second | llama.cpp | ratio | hone's first token | export |\n|---|---|---|---|---|---|"
    )
    for bits in options.bits:
        model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).eval()
        with tempfile.TemporaryDirectory() as temporary:
            folder, step = (options.out or Path(temporary)) / f"{bits}-bits", example["Step"](model, bits)
            start = time.perf_counter()
            example["export"](step, folder, options.budget)
            exporting = time.perf_counter() - start
            example["write_vocabulary"](tokenizer, model.config.vocab_size, folder / "vocabulary.bin")
            write_gguf(step, model.config, folder / "model.gguf")
            build = ["cc", "-O3", "-march=native", "-fopenmp", "-I.", str(EXAMPLE / "generate.c"), "decoder.c", "-lm"]
            subprocess.run([*build, "-o", "generate"], cwd=folder, check=True)
            rounds = [
                (
                    TOKENS / (time_hone(folder, 1 + TOKENS, prompt[:1]) - time_hone(folder, 1, prompt[:1])),
                    rate_of_llama(options.llama_bench, folder / "model.gguf"),
                    time_hone(folder, 1, prompt),
                )
                for _ in range(options.rounds)
            ]
        own, other, first = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {bits} | {own:.0f} | {other:.0f} | {own / other:.2f}x | {first * 1e3:.0f} ms | {exporting:.0f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
