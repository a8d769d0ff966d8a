import numpy as np
import pytest
import torch

from hccdata.errors import DataError
from hccdata.kernels import devices
from hccdata.segmentation.unet import inference, training
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.patches import batch_of, unaugmented
from hccdata.segmentation.unet.weights import Design, Weights
from hccdata.workspace.network import Network

CPU = torch.device("cpu")
NETWORK = Network(channels=[8, 8, 8, 8, 8], patch=[32, 32], steps=80, batch=4, learning_rate=0.02)
DESIGN = Design(network=NETWORK, inputs=3, structures=["disc", "never outlined"])


def discs(seed, shape=(50, 70)):
    random = np.random.default_rng(seed)
    y, x = np.indices(shape)
    inside = np.any([np.hypot(y - at[0], x - at[1]) < 7 for at in random.uniform(0, shape, (5, 2))], axis=0)
    return (random.normal(0, 0.5, (3, *shape)) + inside).astype(np.float32), inside


EXAMPLES = [Example.of(picture, [inside, None]) for picture, inside in map(discs, range(6))]


class Memory:
    content = None

    def load(self):
        return self.content

    def save(self, content):
        self.content = content


@pytest.fixture(scope="module")
def trained():
    return training.train(DESIGN, EXAMPLES[:5], EXAMPLES[5:])


def test_it_learns_to_segment_an_unseen_picture(trained):
    weights, curves = trained
    picture, inside = discs(99, (45, 91))
    found = inference.Predictor(Weights(weights.content)).logits(picture)[0] > 0
    assert 2 * (found & inside).sum() / (found.sum() + inside.sum()) > 0.85
    first, last = (point for point in curves if point["structure"] == "disc")
    assert (first["step"], last["step"]) == (40, 80)
    assert last["loss"] < first["loss"]
    assert last["validation_dice"] > 0.85


def test_a_resumed_training_gives_the_same_weights_and_curves(trained, monkeypatch):
    def interrupted(steps):
        for step in steps:
            monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0 if step == 50 else 1e9)
            if step == 53:
                raise KeyboardInterrupt
            yield step

    checkpoint, resumed = Memory(), []
    with pytest.raises(KeyboardInterrupt):
        training.train(DESIGN, EXAMPLES[:5], EXAMPLES[5:], checkpoint, interrupted)
    again = training.train(
        DESIGN, EXAMPLES[:5], EXAMPLES[5:], checkpoint, lambda left: resumed.append(left) or left
    )
    assert resumed == [range(51, 81)]
    assert again == trained


def test_folding_and_tiling_leave_monais_result_unchanged(trained, monkeypatch):
    monkeypatch.setattr(devices, "fast_type", lambda device: torch.float32)
    weights, picture = trained[0], discs(7, (208, 304))[0]
    with torch.no_grad():
        expected = weights.model()(torch.tensor(picture)[None])[0].numpy()
    np.testing.assert_allclose(inference.Predictor(weights).logits(picture), expected, atol=1e-3)
    monkeypatch.setattr(inference, "TILE_VALUES", 2**17)
    assert np.mean((inference.Predictor(weights).logits(picture) > 0) != (expected > 0)) < 1e-3


@pytest.mark.parametrize(("shape", "patch"), [((40, 50), [32, 16]), ((9, 40, 50), [32, 16, 16])])
def test_outlines_move_with_their_picture(shape, patch):
    inside = np.random.default_rng(0).random(shape) < 0.3
    network = Network(channels=[1] * 5, patch=patch, steps=1, intensity=0, blurring=0, rotation_degrees=180)
    examples, random = [Example.of(inside[None], [inside])], np.random.default_rng(0)
    batch = batch_of(examples, network, random, CPU)
    assert batch.pictures.shape == (2, 1, *patch[::-1])
    torch.testing.assert_close(batch.pictures, batch.targets, check_stride=False)
    plain = batch_of(examples, unaugmented(network), random, CPU).targets
    assert plain.max() > 0.99
    torch.testing.assert_close(plain, plain.round(), atol=1e-4, rtol=0)


def test_other_files_are_refused_as_weights(trained):
    for content in (b"", b"not weights at all", trained[0].content[:-100]):
        with pytest.raises(DataError, match="weights"):
            Weights(content).model()


@pytest.mark.parametrize("depth", [16, 32])
def test_gradients_in_16_bits_agree_with_those_in_32(depth, monkeypatch):
    network = Network(channels=[16] * 5, patch=[48, 48, depth], steps=1)
    inside = np.random.default_rng(0).random((32, 48, 48)) < 0.3
    batch = batch_of([Example.of(inside[None], [inside])], network, np.random.default_rng(0), CPU)
    gradients = []
    for kind in (devices.fast_type(CPU), torch.float32):
        monkeypatch.setattr(devices, "fast_type", lambda device, kind=kind: kind)
        model = training._untrained(Design(network=network, inputs=1, structures=["speck"]), CPU)
        training._loss(training._logits(model, batch), batch).backward()
        gradients.append([one.grad.flatten() for one in model.parameters() if one.ndim == 5])
    assert all(torch.cosine_similarity(*pair, dim=0, eps=0) > 0.8 for pair in zip(*gradients, strict=True))
