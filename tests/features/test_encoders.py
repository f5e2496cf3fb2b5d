import json

import numpy as np
import pytest

from unsure_learn.features import FeatureOptions, Recipe, encoders, networks, read_items

pytestmark = pytest.mark.embed
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSURE_LEARN_CACHE", str(tmp_path / "cache"))


def test_texts_by_meaning_and_from_the_cache(monkeypatch):
    texts = ["A puppy barks.", "The dog is barking loudly.", "Shares fell.", "word " * 900, ""]
    stages = []
    recipe, X = Recipe.fit(
        {"text": texts}, FeatureOptions(encoder=TEXT_ENCODER), lambda *step: stages.append(step)
    )
    assert X.shape == (5, 384)
    assert np.linalg.norm(X[0] - X[1]) < 0.8 * np.linalg.norm(X[0] - X[2])
    assert stages[-1] == ("Encoding", 1)
    monkeypatch.delattr(encoders, "load_encoder")
    stored = Recipe.from_arrays(recipe.to_arrays())
    assert (stored.transform({"text": texts[::-1]}) == X[::-1]).all()


def test_images_with_a_local_encoder(tmp_path):
    import torch
    import transformers
    from PIL import Image

    def save_encoder(seed):
        torch.manual_seed(seed)
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
        transformers.ResNetModel(config).save_pretrained(tmp_path / "encoder")

    save_encoder(0)
    processor = '{"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}}'
    (tmp_path / "encoder" / "preprocessor_config.json").write_text(processor)
    folder = tmp_path / "images"
    folder.mkdir()
    for name, colour in {"a.png": "red", "b.jpg": "#f00808", "c.png": "blue"}.items():
        Image.new("RGB", (40, 50), colour).save(folder / name)
    options = FeatureOptions(encoder=str(tmp_path / "encoder"))
    recipe, X = Recipe.fit(read_items(folder), options)
    assert np.linalg.norm(X[0] - X[1]) < 0.2 * np.linalg.norm(X[0] - X[2])

    save_encoder(1)
    with pytest.raises(ValueError, match="has changed since"):
        recipe.transform(read_items(folder))
    (folder / "d.png").write_text("no picture")
    with pytest.raises(ValueError, match=r"d\.png cannot be read as an image"):
        Recipe.fit(read_items(folder), options)
    with pytest.raises(ValueError, match="encoder of texts"):
        Recipe.fit({"text": ["a"]}, options)


def test_a_text_gets_its_model_s_own_pooling_and_length(tmp_path):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(TEXT_ENCODER).save(str(tmp_path / "first"))
    pooling = next(tmp_path.glob("first/*Pooling/config.json"))
    pooling.write_text('{"word_embedding_dimension": 384, "pooling_mode": "cls"}')
    texts = ["A puppy barks.", "word " * 300 + "dog " * 200]
    for name in (TEXT_ENCODER, str(tmp_path / "first")):
        expected = SentenceTransformer(name).encode(texts, normalize_embeddings=True)
        recipe, X = Recipe.fit({"text": texts}, FeatureOptions(encoder=name))
        np.testing.assert_allclose(X + recipe.parts[0].centre, expected, atol=1e-5)


def test_a_recipe_that_names_no_edition_takes_the_mean_of_512_tokens():
    from sentence_transformers import SentenceTransformer

    model, texts = SentenceTransformer(TEXT_ENCODER), ["word " * 300 + "dog " * 300]
    model.max_seq_length = 512
    part = {"kind": "encoded", "columns": ["text"], "encoder": TEXT_ENCODER, "images": False}
    arrays = {"recipe.0.centre": np.zeros(384), "recipe.0.probe": model.encode(networks.PROBE)}
    stored = Recipe.from_arrays({"recipe": np.array(json.dumps([part])), **arrays})
    np.testing.assert_allclose(stored.transform(texts), model.encode(texts), atol=1e-5)


def test_pickled_weights_and_a_model_s_own_code_are_refused(tmp_path):
    import torch
    from sentence_transformers import SentenceTransformer

    model, folder = SentenceTransformer(TEXT_ENCODER), tmp_path / "encoder"
    model.save(str(folder))
    (folder / "model.safetensors").unlink()
    torch.save(model[0].auto_model.state_dict(), folder / "pytorch_model.bin")
    options = FeatureOptions(encoder=str(folder))
    with pytest.raises(ValueError, match="safetensors"):
        Recipe.fit({"text": ["a"]}, options)
    for kind, message in {"sentence_transformers.Dense": "safetensors", "own.X": "code"}.items():
        (folder / "modules.json").write_text(json.dumps([{"type": kind, "path": "2"}]))
        with pytest.raises(ValueError, match=message):
            Recipe.fit({"text": ["a"]}, options)


def test_the_encoder_sees_ink_on_a_transparent_ground(tmp_path):
    from PIL import Image

    for name, height in {"a.png": 4, "b.png": 20}.items():
        pixels = np.zeros((32, 32, 4), np.uint8)
        pixels[:height, :, 3] = 255
        Image.fromarray(pixels).save(tmp_path / name)
    X = Recipe.fit(read_items(tmp_path), FeatureOptions(encoder="facebook/dinov2-small"))[1]
    assert np.linalg.norm(X[0] - X[1]) > 0.1
