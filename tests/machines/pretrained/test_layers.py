"""The quicker layers against PyTorch's and transformers' own."""

import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from logatome.machines.pretrained.layers import speed_up  # noqa: E402
from logatome.machines.pretrained.silence import Silence  # noqa: E402


def with_copy(model, *, exact):
    quick = copy.deepcopy(model.eval().requires_grad_(False))
    speed_up(quick, exact=exact)
    return model, quick


def test_a_rounded_layer_is_near_the_plain_one_and_no_frame_touches_another():
    torch.manual_seed(0)
    plain, quick = with_copy(torch.nn.Linear(600, 530), exact=False)
    noise = torch.randn(600)
    x = torch.stack([noise, 1e4 * noise, 1e-4 * noise, noise.abs() + 3, -noise.abs(), 0 * noise])
    errors = (quick(x) - plain(x)).norm(dim=1)
    assert (errors <= 0.02 * (plain(x) - plain.bias).norm(dim=1) + 1e-6).all()
    assert torch.equal(torch.cat([quick(row[None]) for row in x]), quick(x))


@pytest.mark.parametrize("shape", [(384, 1536), (1536, 384)])
def test_narrow_layers_are_not_rounded_to_seven_bits(monkeypatch, shape):
    monkeypatch.setattr("logatome.machines.pretrained.layers.largest_weight", lambda: 63)
    torch.manual_seed(0)
    plain, quick = with_copy(torch.nn.Linear(*shape), exact=False)
    x = torch.randn(5, shape[0])
    assert torch.allclose(quick(x), plain(x), atol=1e-4)


@pytest.mark.parametrize("norm", ["group", "layer"])
def test_silence_at_the_ends_is_convolved_once_with_the_same_result(norm):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        conv_dim=[8] * 7, feat_extract_norm=norm, hidden_size=16, num_attention_heads=2,
        num_hidden_layers=0, conv_bias=True,
    )  # fmt: skip
    plain, quick = with_copy(transformers.Wav2Vec2Model(config).feature_extractor, exact=True)
    rng = np.random.default_rng(0)
    ends = [(0, 0), (0, 1), (4999, 5000), (0, 5000), *np.sort(rng.integers(5000, size=(30, 2)))]
    sounds = torch.full((len(ends), 5000), 0.1)
    for sound, (start, stop) in zip(sounds, ends, strict=True):
        sound[start:stop] = torch.randn(stop - start)
    assert torch.allclose(quick(sounds), plain(sounds), atol=1e-4)


def test_groups_of_equal_silent_frames_draw_the_same_attention():
    torch.manual_seed(0)
    kinds = torch.arange(1500) // 50
    queries, keys, values = (torch.randn(1, 2, 30, 8)[:, :, kinds] for _ in range(3))
    silence = Silence(queries, keys, values)
    every, few = silence.after(75, exact=True), silence.after(75, exact=False)
    assert (every.keys.shape[2], few.keys.shape[2]) == (1425, 64)
    attend = torch.nn.functional.scaled_dot_product_attention
    assert torch.allclose(attend(queries, *few), attend(queries, *every), atol=1e-4)
