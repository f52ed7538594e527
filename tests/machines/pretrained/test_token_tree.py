import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from logatome.machines.pretrained.token_tree import TokenTree, in_branches  # noqa: E402

PROMPT = (8, 9)
TEXTS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5), min_size=1, max_size=40)


@given(TEXTS, st.integers(1, 12))
def test_each_spelling_is_in_one_small_tree_and_sees_only_its_own_start(texts, nodes):
    spellings = [(*PROMPT, *text) for text in texts]
    branches = in_branches(spellings, nodes)
    assert sorted(i for branch in branches for i in branch) == list(range(len(spellings)))
    for branch in branches:
        tree = TokenTree.of([spellings[i] for i in branch], len(PROMPT), torch.device("cpu"))
        assert len(tree.tokens) < nodes + 2 * max(map(len, spellings))
        for i, prediction in zip(branch, tree.last_predictions, strict=True):
            seen = tree.ancestors[prediction + len(PROMPT) - 1]
            assert tuple(tree.tokens[seen].tolist()) == spellings[i]
