from itertools import product

from jellyfish import damerau_levenshtein_distance

from q.diagnosis.fixer.typos import TypoCost, rank_names


def test_single_edit_ranking_matches_damerau_levenshtein_distance():
    names = ["".join(letters) for length in range(1, 5) for letters in product("abz", repeat=length)]
    for word in names:
        expected_names = {name for name in names if damerau_levenshtein_distance(word, name) == 1}
        assert {name for _, name in rank_names(word, names, TypoCost.SUBSTITUTION)} == expected_names
