"""GPT-2's architecture in PyTorch, with its output tied to its embedding."""

import importlib
from typing import Any

torch: Any = importlib.import_module("torch")
nn, F = torch.nn, torch.nn.functional


def make_gpt(layers: int, width: int, heads: int, context: int, words: int) -> Any:
    """Weights start normal with a deviation of 0.02, biases at 0 and gains at 1."""

    def block() -> Any:
        return nn.ModuleDict(
            {
                "norm1": nn.LayerNorm(width),
                "qkv": nn.Linear(width, 3 * width),
                "out": nn.Linear(width, width),
                "norm2": nn.LayerNorm(width),
                "up": nn.Linear(width, 4 * width),
                "down": nn.Linear(4 * width, width),
            }
        )

    gpt = nn.ModuleDict(
        {
            "words": nn.Embedding(words, width),
            "places": nn.Embedding(context, width),
            "norm": nn.LayerNorm(width),
            "blocks": nn.ModuleList(block() for _ in range(layers)),
        }
    )
    gpt.heads = heads
    for name, parameter in gpt.named_parameters():
        if parameter.ndim == 2:
            nn.init.normal_(parameter, std=0.02)
        elif name.endswith("bias"):
            nn.init.zeros_(parameter)
    return gpt


def gpt_loss(gpt: Any, tokens: Any) -> Any:
    """The mean cross-entropy of all tokens but the first, in rows of context + 1."""
    x = gpt.words(tokens[:, :-1]) + gpt.places.weight
    for b in gpt.blocks:
        q, k, v = (
            part.unflatten(2, (gpt.heads, -1)).transpose(1, 2)
            for part in b.qkv(b.norm1(x)).chunk(3, 2)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + b.out(mixed.transpose(1, 2).flatten(2))
        x = x + b.down(F.gelu(b.up(b.norm2(x)), approximate="tanh"))
    logits = gpt.norm(x) @ gpt.words.weight.T
    return F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def next_logits(gpt: Any, token: Any, at: Any, caches: Any) -> Any:
    """For a 1 x 1 token at the place `at`, with each block's keys and values in `caches`.

    Written as sums, the attention of one query compiles to less than the library's."""
    x = gpt.words(token) + gpt.places(at)
    for b, cache in zip(gpt.blocks, caches, strict=True):
        q, k, v = (
            part.unflatten(2, (gpt.heads, -1)).transpose(1, 2)
            for part in b.qkv(b.norm1(x)).chunk(3, 2)
        )
        keys, values = cache[0].index_copy_(2, at, k), cache[1].index_copy_(2, at, v)
        scores = (q * keys).sum(3, keepdim=True) / q.shape[3] ** 0.5
        later = torch.arange(keys.shape[2], device=x.device)[:, None] > at
        weights = scores.masked_fill(later, -torch.inf).softmax(2)
        mixed = (weights * values).sum(2, keepdim=True)
        x = x + b.out(mixed.transpose(1, 2).flatten(2))
        x = x + b.down(F.gelu(b.up(b.norm2(x)), approximate="tanh"))
    return gpt.norm(x) @ gpt.words.weight.T
