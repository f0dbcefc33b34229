"""Exports one decoding step of a Llama-like language model as plain C, with weights of 8 or 4 bits.

    python export.py --bits 8 --prompt "The capital of France is"
    cc -O3 -march=native -fopenmp generate.c decoder.c -lm -o generate

It prints the command that continues the prompt.
"""

import argparse
from pathlib import Path
from typing import Any

import hone
import torch
import torch.nn.functional as F
from transformers import AutoModelForCausalLM, AutoTokenizer

BLOCK, CAPACITY = 32, 1024


class Quantized(torch.nn.Module):  # type: ignore[misc]
    """A matrix whose rows are cut into blocks with a scale each, as in GGUF's Q8_0 and Q4_0."""

    def __init__(self, weight: torch.Tensor, bits: int) -> None:
        super().__init__()
        blocks = weight.detach().float().unflatten(1, (-1, BLOCK))
        peak = blocks.gather(2, blocks.abs().argmax(2, keepdim=True))
        scales = (peak.abs() / 127 if bits == 8 else peak / -8).half()
        codes = (blocks / scales).nan_to_num(0, 0, 0).round().clamp(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        packed = (codes[..., 0::2] + 8) + (codes[..., 1::2] + 8) * 16
        self.register_buffer("codes", codes.to(torch.int8) if bits == 8 else packed.to(torch.uint8))
        self.register_buffer("scales", scales)

    def rows(self, which: Any = slice(None)) -> torch.Tensor:
        codes = self.codes[which]
        if codes.dtype == torch.uint8:
            codes = torch.stack([codes & 15, codes >> 4], -1).flatten(-2).float() - 8
        return (codes.float() * self.scales[which].float()).flatten(-2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """As in llama.cpp, the activations are rounded to 8 bits, so that the sums are those of integers."""
        blocks = x.unflatten(-1, (-1, BLOCK))
        scales = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-30) / 127
        codes = (blocks / scales).round().to(torch.int8)
        return F.linear((codes.float() * scales).flatten(-2), self.rows())


class Step(torch.nn.Module):  # type: ignore[misc]
    """Takes a token and its position, adds to the cache, and scores the next token."""

    def __init__(self, model: Any, bits: int) -> None:
        super().__init__()
        self.layers, self.norm = model.model.layers, model.model.norm
        self.embedding = Quantized(model.model.embed_tokens.weight, bits)
        self.head = self.embedding if model.config.tie_word_embeddings else Quantized(model.lm_head.weight, bits)
        for module in list(self.layers.modules()):
            for name, child in module.named_children():
                if isinstance(child, torch.nn.Linear):
                    setattr(module, name, Quantized(child.weight, bits))
        self.cos, self.sin = (one[0] for one in model.model.rotary_emb(torch.ones(1), torch.arange(CAPACITY)[None]))
        self.cache_shape = 1, model.config.num_key_value_heads, CAPACITY, self.cos.shape[1]

    def forward(
        self, token: torch.Tensor, position: torch.Tensor, keys: list[torch.Tensor], values: list[torch.Tensor]
    ) -> dict[str, torch.Tensor]:
        x, cos, sin = self.embedding.rows(token), self.cos[position], self.sin[position]
        visible, width = (torch.arange(CAPACITY) <= position)[None], cos.shape[1]
        for layer, key, value in zip(self.layers, keys, values, strict=True):
            own, normed = layer.self_attn, layer.input_layernorm(x)
            q, k, v = (one(normed).view(1, -1, 1, width) for one in (own.q_proj, own.k_proj, own.v_proj))
            q, k = (
                one * cos + torch.cat([-one[..., width // 2 :], one[..., : width // 2]], -1) * sin for one in (q, k)
            )
            key.index_copy_(2, position, k)
            value.index_copy_(2, position, v)
            mixed = F.scaled_dot_product_attention(q, key, value, visible, enable_gqa=True)
            x = x + own.o_proj(mixed.reshape(1, -1))
            x = x + layer.mlp(layer.post_attention_layernorm(x))
        return {"logits": self.head(self.norm(x))}


def write_vocabulary(tokenizer: Any, size: int, path: Path) -> None:
    """Each token's bytes, after their count. A byte-level tokenizer shows unprintable bytes as letters from 256 on."""
    hidden = [*range(33), *range(127, 161), 173]
    names = [name or "" for name in tokenizer.convert_ids_to_tokens(range(size))]
    texts = [bytes(hidden[ord(one) - 256] if ord(one) > 255 else ord(one) for one in name)[:255] for name in names]
    path.write_bytes(b"".join(bytes([len(text)]) + text for text in texts))


def export(step: Step, out: Path, budget: str | None = None) -> None:
    keys, values = ([torch.randn(step.cache_shape) for _ in step.layers] for _ in range(2))
    hone.export(step, (torch.tensor([1]), torch.tensor([5]), keys, values), out, "decoder", options={"budget": budget})
    sizes = {"VOCABULARY": len(step.head.codes), "CAPACITY": CAPACITY, "LAYERS": len(keys), "CACHED": keys[0].numel()}
    macros = sizes | {"EACH_LAYER(cache)": ", ".join(f"cache[{at}]" for at in range(len(keys)))}
    (out / "sizes.h").write_text("".join(f"#define {name} {value}\n" for name, value in macros.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
    parser.add_argument("--bits", type=int, choices=(8, 4), default=8)
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--budget", help="for tuning, such as 60s")
    options = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).eval()
    if model.config.model_type != "llama" or model.config.attention_bias or model.config.mlp_bias:
        parser.error(f"{options.model} is not a Llama without biases")
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    export(Step(model, options.bits), Path(), options.budget)
    write_vocabulary(tokenizer, model.config.vocab_size, Path("vocabulary.bin"))
    print("./generate 64", *tokenizer.encode(options.prompt))


if __name__ == "__main__":
    main()
