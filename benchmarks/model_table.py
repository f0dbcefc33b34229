"""The pretrained models that models.py races, loaded and called as their users do. A new model is one more row."""

import importlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass
class Loaded:
    module: Any  # whose `forward` a compiler replaces
    call: Callable[..., Any]  # of the inputs; it returns one tensor
    inputs: tuple[Any, ...]


@dataclass
class Row:
    repository: str  # on the Hugging Face hub; or what an untrained model is
    load: Callable[["Row"], Loaded]
    batch: int
    length: int  # in tokens, or the side of an image
    new_tokens: int = 0  # ONNX has no loop of `generate`, so with these only PyTorch's own back ends take part
    of_images: bool = False
    dtype: torch.dtype = torch.float32

    def __str__(self) -> str:
        if self.of_images:
            return f"{self.repository}, {self.batch} x {self.length} x {self.length} pixels"
        more = f", generating {self.new_tokens} more" if self.new_tokens else ""
        return f"{self.repository}, {self.batch} x {self.length} tokens{more}"


def load_pretrained(kind: str, row: Row) -> Any:
    transformers = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, kind).from_pretrained(row.repository).eval().to(row.dtype)


def from_pretrained(kind: str, row: Row) -> tuple[Any, tuple[Any, Any]]:
    """With tokens and their mask. Every second sequence is padded in its last quarter."""
    model = load_pretrained(kind, row)
    torch.manual_seed(0)
    tokens = torch.randint(1, model.config.vocab_size, (row.batch, row.length))
    mask = torch.ones_like(tokens)
    mask[1::2, row.length * 3 // 4 :] = 0
    return model, (tokens, mask)


def encoder(row: Row) -> Loaded:
    model, inputs = from_pretrained("AutoModel", row)
    return Loaded(model, lambda tokens, mask: model(tokens, attention_mask=mask).last_hidden_state, inputs)


def scorer(row: Row) -> Loaded:
    model, inputs = from_pretrained("AutoModelForCausalLM", row)
    return Loaded(model, lambda tokens, mask: model(tokens, attention_mask=mask, use_cache=False).logits, inputs)


def text_encoder(row: Row) -> Loaded:
    model, inputs = from_pretrained("T5EncoderModel", row)
    return Loaded(model, lambda tokens, mask: model(tokens, attention_mask=mask).last_hidden_state, inputs)


def feature_encoder(row: Row) -> Loaded:
    """Of an image, or of half a minute's speech."""
    model = load_pretrained("AutoModel", row)
    model, shape = (model.encoder, (80, 3000)) if hasattr(model, "decoder") else (model, (3, 224, 224))
    torch.manual_seed(0)
    return Loaded(model, lambda features: model(features)[0], (torch.randn(row.batch, *shape, dtype=row.dtype),))


def stepper(row: Row) -> Loaded:
    """One step of decoding, after `length` tokens. The step's keys are dropped again."""
    model, (tokens, _) = from_pretrained("AutoModelForCausalLM", row)
    cache = model(tokens).past_key_values
    held = [(layer.keys.contiguous(), layer.values.contiguous()) for layer in cache.layers]

    def step(token: Any) -> Any:
        for layer, both in zip(cache.layers, held, strict=True):
            layer.keys, layer.values = both
        return model(token, past_key_values=cache).logits

    return Loaded(model, step, (tokens[:, -1:].clone(),))


def generator(row: Row) -> Loaded:
    """Greedy decoding with the model's own KV cache. It returns the logits of every step."""
    model, (tokens, mask) = from_pretrained("AutoModelForCausalLM", row)
    settings = {"min_new_tokens": row.new_tokens, "max_new_tokens": row.new_tokens, "do_sample": False}
    settings |= {"pad_token_id": 0, "return_dict_in_generate": True, "output_logits": True}

    def generate(tokens: Any, mask: Any) -> Any:
        return torch.stack(model.generate(tokens, attention_mask=mask, **settings).logits)

    return Loaded(model, generate, (tokens, mask.flip(1)))


def of_images(model: torch.nn.Module, row: Row) -> Loaded:
    torch.manual_seed(0)
    model = model.eval().to(row.dtype)
    return Loaded(
        model, lambda images: model(images), (torch.randn(row.batch, 3, row.length, row.length).to(row.dtype),)
    )


def classifier(row: Row) -> Loaded:
    return of_images(importlib.import_module("timm").create_model(row.repository.removeprefix("timm/"), True), row)


class UNet(torch.nn.Module):  # type: ignore[misc]
    """Ronneberger's, with padding and batch norm, as it is usually built today."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512)) -> None:
        super().__init__()
        nn, falling = torch.nn, list(itertools.pairwise(reversed(widths)))

        def layer(given: int, made: int) -> list[torch.nn.Module]:
            return [nn.Conv2d(given, made, 3, padding=1, bias=False), nn.BatchNorm2d(made), nn.ReLU()]

        def block(given: int, made: int) -> torch.nn.Module:
            return nn.Sequential(*layer(given, made), *layer(made, made))

        self.down = nn.ModuleList(itertools.starmap(block, itertools.pairwise((3, *widths))))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(given, made, 2, 2) for given, made in falling)
        self.up = nn.ModuleList(itertools.starmap(block, falling))
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: torch.Tensor) -> Any:
        skipped = []
        for block in self.down[:-1]:
            skipped.append(block(x))
            x = torch.nn.functional.max_pool2d(skipped[-1], 2)
        x = self.down[-1](x)
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([skipped.pop(), widen(x)], 1))
        return self.head(x)


def segmenter(row: Row) -> Loaded:
    """It is untrained, but its norms have seen a batch, so its values have their usual sizes."""
    torch.manual_seed(0)
    model = UNet()
    torch.optim.swa_utils.update_bn([torch.randn(2, 3, 64, 64)], model)
    return of_images(model, row)


MODELS = {
    "minilm": Row("sentence-transformers/all-MiniLM-L6-v2", encoder, 8, 128),
    "bert": Row("google-bert/bert-base-uncased", encoder, 4, 128),
    "distilgpt2": Row("distilbert/distilgpt2", scorer, 1, 128),
    "distilgpt2-generate": Row("distilbert/distilgpt2", generator, 1, 32, new_tokens=32),
    "smollm2-step": Row("HuggingFaceTB/SmolLM2-135M-Instruct", stepper, 1, 128, new_tokens=1),
    "t5": Row("google-t5/t5-small", text_encoder, 4, 128),
    "vit": Row("google/vit-base-patch16-224", feature_encoder, 1, 197),
    "whisper": Row("openai/whisper-tiny", feature_encoder, 1, 1500),
    "resnet18": Row("timm/resnet18.a1_in1k", classifier, 1, 224, of_images=True),
    "resnet50": Row("timm/resnet50.a1_in1k", classifier, 1, 224, of_images=True),
    "mobilenetv3": Row("timm/mobilenetv3_large_100.ra_in1k", classifier, 1, 224, of_images=True),
    "convnext": Row("timm/convnext_tiny.fb_in1k", classifier, 1, 224, of_images=True),
    "unet": Row("an untrained U-Net", segmenter, 1, 192, of_images=True),
}
