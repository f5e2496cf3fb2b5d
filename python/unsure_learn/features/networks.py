"""Loads pretrained networks, from safetensors weights and with none of their own code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from unsure_learn._typing import Array
from unsure_learn.features.images import picture

#: The way in which new models are encoded. A stored model keeps the one it was fitted with. The
#: first took the mean of 512 tokens from every network, and an image's colours as Pillow has them.
EDITION = 2
PROBE = "The same encoder gives this sentence the same embedding."
#: No network reads more characters than this, and its tokenizer would take long over them.
_LONGEST_TEXT = 200_000


def load_encoder(encoder: str, images: bool, edition: int) -> Callable[[list[str]], Array]:
    """A function from texts, or from the names of image files, to their embeddings."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if images or edition == 1:
            run = _transformer(encoder, images, edition)
        else:
            run = _sentence_transformer(encoder)
        with torch.inference_mode():
            run([PROBE])
    except (AttributeError, ImportError, KeyError, OSError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        kind = "images" if images else "texts"
        raise ValueError(f"{encoder} cannot be loaded as an encoder of {kind}: {cause}") from None

    def encode(inputs: list[str]) -> Array:
        with torch.inference_mode():
            return run([text[:_LONGEST_TEXT] for text in inputs]).float().cpu().numpy()

    return encode


def _sentence_transformer(encoder: str) -> Callable[[list[str]], Any]:
    """With the pooling, length and prompt that the model's authors gave it."""
    from sentence_transformers import SentenceTransformer

    listing = _file(encoder, "modules.json")
    for module in json.loads(Path(listing).read_text("utf-8")) if listing else ():
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(f"it needs its own code ({module['type']}), which is never run.")
        weighed = module["path"] and not module["type"].endswith(("Pooling", "Normalize"))
        if weighed and not _file(encoder, f"{module['path']}/model.safetensors"):
            raise ValueError(f"{module['path']} has no model.safetensors.")
    model = SentenceTransformer(
        encoder, trust_remote_code=False, model_kwargs={"use_safetensors": True}
    ).float()
    if getattr(model.tokenizer, "pad_token", "") is None:
        model.tokenizer.pad_token = model.tokenizer.eos_token
    return lambda texts: model.encode(texts, convert_to_tensor=True, show_progress_bar=False)


def _file(encoder: str, name: str) -> str | None:
    from transformers.utils import cached_file

    try:
        return cached_file(encoder, name)
    except OSError:
        return None


def _transformer(encoder: str, images: bool, edition: int) -> Callable[[list[str]], Any]:
    import torch
    import transformers

    preparer = transformers.AutoImageProcessor if images else transformers.AutoTokenizer
    model = transformers.AutoModel.from_pretrained(
        encoder, trust_remote_code=False, use_safetensors=True
    )
    prepare = preparer.from_pretrained(encoder, trust_remote_code=False)
    model = getattr(model, "vision_model" if images else "text_model", model)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    if model.main_input_name != ("pixel_values" if images else "input_ids"):
        raise ValueError("it takes another kind of input.")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = model.float().eval().to(device)
    if not images and prepare.pad_token is None:
        prepare.pad_token = prepare.eos_token

    def encode_texts(texts: list[str]) -> Any:
        longest = min(
            prepare.model_max_length, getattr(model.config, "max_position_embeddings", 512), 512
        )
        batch = prepare(
            texts, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        )
        mask = batch["attention_mask"].to(device)
        states = model(input_ids=batch["input_ids"].to(device), attention_mask=mask)
        return (states.last_hidden_state * mask[..., None]).sum(1)

    def encode_images(files: list[str]) -> Any:
        pixels = [prepare(_image(f, edition), return_tensors="pt")["pixel_values"] for f in files]
        states = model(pixel_values=torch.cat(pixels).to(device)).last_hidden_state
        # A convolutional network gives a map; a transformer gives a class token and patches.
        return states.mean((2, 3)) if states.ndim == 4 else states[:, 0] + states.mean(1)

    return encode_images if images else encode_texts


def _image(file: str, edition: int) -> Any:
    from PIL import Image, ImageOps

    if file == PROBE:
        return Image.radial_gradient("L").convert("RGB")
    shown = picture(file)
    if edition > 1:
        return shown
    with Image.open(file) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return upright.convert("RGB")
