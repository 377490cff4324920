"""Convert a SmolLM2 checkpoint from safetensors to a 16-bit GGUF file.

Only that family is handled. Any other is refused, since a wrong conversion
still loads and still produces text.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Weights = NDArray[np.float32]

# Settings that the GGUF file does not carry, so llama.cpp assumes them.
ASSUMED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_interleaved": False,
}


def read_json(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


def read_tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Yield each tensor of a bfloat16 safetensors file, widened exactly."""
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        index.pop("__metadata__", None)
        data = file.tell()
        for name, entry in sorted(index.items()):
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is {entry['dtype']}, not BF16")
            start, end = entry["data_offsets"]
            file.seek(data + start)
            # numpy has no bfloat16, but one is the upper half of a float32.
            halves = np.frombuffer(file.read(end - start), dtype="<u2")
            widened = np.left_shift(halves, 16, dtype=np.uint32)
            yield name, widened.view(np.float32).reshape(entry["shape"])


def pair_rotary_rows(weights: Weights, heads: int) -> Weights:
    """Reorder a query or key projection for llama.cpp's rotary embedding.

    Within a head of d rows, the checkpoint rotates row i with row i + d/2,
    and llama.cpp rotates neighbours.
    """
    size = len(weights) // heads
    order = [
        head * size + i + half
        for head in range(heads)
        for i in range(size // 2)
        for half in (0, size // 2)
    ]
    return weights[order]


def add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    for key, assumed in ASSUMED.items():
        if config.get(key, assumed) != assumed:
            raise ValueError(f"config.json has {key}={config[key]}, not {assumed}")
    heads = config["num_attention_heads"]
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, settings: Json) -> None:
    # GGUF names the rule that splits text before merging, and cannot describe it.
    splitters = tokenizer["pre_tokenizer"].get("pretokenizers", [])
    if [splitter["type"] for splitter in splitters] != ["Digits", "ByteLevel"]:
        raise ValueError("tokenizer.json does not split text as SmolLM does")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")

    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    if [ids[token] for token in tokens] != list(range(len(tokens))):
        raise ValueError("tokenizer.json has gaps in its token ids")
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])

    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_pad_token_id(ids[settings["pad_token"]])
    writer.add_add_bos_token(False)  # the chat template writes it
    writer.add_add_space_prefix(settings["add_prefix_space"])
    writer.add_chat_template(settings["chat_template"])


def add_weights(writer: gguf.GGUFWriter, path: Path, config: Json) -> None:
    # Tied embeddings need nothing here: the checkpoint has no output matrix,
    # and without one llama.cpp reuses the token embeddings.
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weights in read_tensors(path):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"{source} has no place in a llama model")
        if name.endswith(".attn_q.weight"):
            weights = pair_rotary_rows(weights, config["num_attention_heads"])
        elif name.endswith(".attn_k.weight"):
            weights = pair_rotary_rows(weights, config["num_key_value_heads"])
        # llama.cpp wants the norms, which are the only vectors, in 32 bits.
        stored = weights if weights.ndim == 1 else weights.astype(np.float16)
        if not np.isfinite(stored).all():
            raise ValueError(f"{source} does not fit in 16-bit floats")
        writer.add_tensor(name, stored)


def convert(source: Path, target: Path, name: str) -> None:
    config = read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    add_shape(writer, config)
    add_tokenizer(
        writer,
        read_json(source / "tokenizer.json"),
        read_json(source / "tokenizer_config.json"),
    )
    add_weights(writer, source / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the checkpoint's folder")
    parser.add_argument("target", type=Path, help="the GGUF file to write")
    parser.add_argument("--name", required=True, help="the model's name")
    args = parser.parse_args()
    try:
        convert(args.source, args.target, args.name)
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot convert {args.source}: {error}\n")


if __name__ == "__main__":
    main()
