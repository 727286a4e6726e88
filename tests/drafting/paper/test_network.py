from itertools import product

import pytest
import torch

from caselight.drafting.paper.network import Batch, Network
from caselight.drafting.paper.search import beam_search
from caselight.drafting.paper.settings import DECODERS, FUSIONS, Settings
from caselight.drafting.paper.vocabulary import END, FIRST_WORD, PAD, START, Vocabulary

pytestmark = pytest.mark.torch

SMALL = Settings(embedding=8, hidden=8, backward_hidden=4, max_words=3, plain_search=True)
VOCABULARY = Vocabulary.learn(["a b ."] * 2, [], letters_only=False)
STOP, A, B = range(FIRST_WORD, len(VOCABULARY))
WORDS = torch.tensor([[START, A, STOP, B, A, STOP, B], [START, B, B, STOP, PAD, PAD, PAD]])

pytestmark = pytest.mark.usefixtures("seeded_without_gradients")


@pytest.fixture
def seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def network_and_batch(decoder="context", fusion="lstm"):
    network = Network(decoder, fusion, SMALL, VOCABULARY, features=5, channels=3).eval()
    keywords = torch.tensor([[A, B], [B, PAD]])
    return network, Batch(torch.randn(2, 5), torch.randn(2, 4, 3), keywords, WORDS)


def outputs_of(network, batch, words):
    context = network.encode(batch)
    return network.decoder.read(context, words, network.decoder.start(context))[0]


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_later_word_leaves_earlier_predictions_as_they_were(decoder):
    network, batch = network_and_batch(decoder)
    changed = WORDS.clone()
    changed[0, 4] = STOP
    before, after = outputs_of(network, batch, WORDS), outputs_of(network, batch, changed)
    torch.testing.assert_close(before[0, :4], after[0, :4])
    assert not torch.allclose(before[0, 4], after[0, 4])


@pytest.mark.parametrize("decoder", DECODERS)
def test_training_and_step_by_step_decoding_give_the_same_scores(decoder):
    network, batch = network_and_batch(decoder)
    context = network.encode(batch)
    memory, steps = network.decoder.start(context), []
    for words in WORDS.split(1, dim=1):
        output, memory = network.decoder.read(context, words, memory)
        steps.append(output)
    present = WORDS != PAD
    whole = outputs_of(network, batch, WORDS)
    torch.testing.assert_close(torch.cat(steps, dim=1)[present], whole[present])


def test_the_backward_state_is_an_lstm_over_the_reversed_prefix():
    network, batch = network_and_batch()
    decoder, context = network.decoder, network.encode(batch)
    plain = torch.nn.LSTM(decoder.backward_input.in_features, SMALL.backward_hidden)
    plain.weight_ih_l0.copy_(decoder.backward_input.weight)
    plain.weight_hh_l0.copy_(decoder.backward_hidden.weight)
    plain.bias_ih_l0.copy_(decoder.backward_input.bias)
    plain.bias_hh_l0.zero_()
    constant = torch.cat([context.fused[0], context.image[0]]).expand(WORDS.shape[1], -1)
    inputs = torch.cat([decoder.embedding(WORDS[0]), constant], dim=1)
    expected = [plain(inputs[: step + 1].flip(0))[0][-1] for step in range(len(inputs))]
    backward = outputs_of(network, batch, WORDS)[0, :, SMALL.hidden :]
    torch.testing.assert_close(backward, torch.stack(expected))


def test_the_backward_state_depends_on_the_first_word():
    network, batch = network_and_batch()
    changed = WORDS.clone()
    changed[0, 1] = B
    before, after = (outputs_of(network, batch, w)[0, -1, SMALL.hidden :] for w in (WORDS, changed))
    assert not torch.allclose(before, after, atol=1e-3)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_fusion_ignores_padding_and_keeps_the_image_without_keywords(fusion):
    network, batch = network_and_batch(fusion=fusion)
    alone = Batch(batch.vectors[1:], batch.grids[1:], batch.keywords[1:, :1], WORDS[1:])
    torch.testing.assert_close(network.encode(batch).fused[1:], network.encode(alone).fused)
    bare = network.encode(batch._replace(keywords=batch.keywords[:, :0])).fused
    assert not torch.allclose(bare[0], bare[1])


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_wide_beam_finds_the_likeliest_of_all_texts(decoder):
    network, batch = network_and_batch(decoder)
    network.output.weight *= 10
    network.output.bias[END] -= 3
    texts = [
        [START, *words, END][: SMALL.max_words + 1]
        for length in range(1, SMALL.max_words + 1)
        for words in product((STOP, A, B), repeat=length)
    ]
    for row, found in enumerate(beam_search(network, batch, 50, SMALL, loop_length=2)):
        context = network.encode(Batch(*(part[row : row + 1] for part in batch)))
        losses = [float(network.report_loss(context, torch.tensor([text]))) for text in texts]
        assert [word for word in found if word != PAD] == texts[losses.index(min(losses))]


def test_the_default_search_does_not_loop():
    network, batch = network_and_batch()
    network.output.bias[[A, B]] += 20
    for text in beam_search(network, batch, 3, Settings(max_words=20), loop_length=3):
        words = [word for word in text if word >= FIRST_WORD]
        runs = list(zip(words, words[1:], words[2:], strict=False))
        assert len(set(runs)) == len(runs) > 2
