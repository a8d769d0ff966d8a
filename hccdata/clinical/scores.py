"""Liver scores, as SQL over the vocabulary's variables in their stored units."""

from typing import NamedTuple

# Unlike `least` and `greatest`, `held` keeps a gap a gap. A grading that is not spelt out is never guessed:
# one table's 1 is no ascites, and another's is mild.
MACROS = r"""
create macro held(x, low, high) as case when x < low then low when x > high then high else x end;
create macro band(x, low, high) as (x > low)::int + (x > high)::int;
create macro word(x) as regexp_replace(lower(x::varchar), '\.0$', '');
create macro graded(x, name, none, mild, severe, meanings) as case
    when x is null then null
    when regexp_full_match(word(x), 'no|none|absent|false|' || none) then 0
    when regexp_full_match(word(x), mild) then 1
    when regexp_full_match(word(x), severe) then 2
    else error(format('{} has the value "{}". Give it `values:` that turn each into {}.', name, word(x), meanings))
end;
create macro present(x, name) as 0 < graded(
    x, name, '0|n|-|neg|negative|m0', 'yes|y|true|1|\+|pos|positive|present|m1', 'm2', 'yes or no'
);
create macro bilirubin_mg_dl(x) as round(x / 17.104, 9);
"""

FALLBACKS = {"dialysis": False}
"""The inputs that a score can do without."""


class Score(NamedTuple):
    description: str
    sql: str


SCORES = {
    "albi": Score("Albumin-bilirubin score", "0.66 * log10(bilirubin) - 0.085 * albumin"),
    "albi_grade": Score("Albumin-bilirubin grade, 1 to 3", "1 + band(albi, -2.60, -1.39)"),
    "meld": Score(
        "Model for end-stage liver disease",
        """held(round(10 * (
            0.957 * ln(if(present(dialysis, 'dialysis'), 4, held(creatinine / 88.4, 1, 4)))
            + 0.378 * ln(held(bilirubin_mg_dl(bilirubin), 1, null)) + 1.120 * ln(held(inr, 1, null)) + 0.643
        )), 6, 40)""",
    ),
    "meld_na": Score(
        "MELD with sodium (OPTN 2016)",
        "if(meld > 11, round(meld + (1.32 - 0.033 * meld) * (137 - held(sodium, 125, 137))), meld)",
    ),
    "child_pugh_score": Score(
        "Child-Pugh points, 5 to 15",
        """5 + (bilirubin_mg_dl(bilirubin) >= 2)::int + (bilirubin_mg_dl(bilirubin) > 3)::int
        + (albumin <= 35)::int + (albumin < 28)::int + (inr >= 1.7)::int + (inr > 2.3)::int
        + graded(ascites, 'ascites', 'n', 'mild|slight', 'moderate|severe|refractory', 'none, mild or moderate')
        + graded(encephalopathy, 'encephalopathy', 'grade 0', 'mild|grade (1|2|1-2)|(grade )?(i|ii|i-ii)',
            'severe|grade (3|4|3-4)|(grade )?(iii|iv|iii-iv)', 'none, grade 1-2 or grade 3-4')""",
    ),
    "child_pugh": Score("Child-Pugh class, A to C", "['A', 'B', 'C'][1 + band(child_pugh_score, 6, 9)]"),
    "fib4": Score("Fibrosis-4 index", "age * ast / (platelets * sqrt(alt))"),
    "nlr": Score("Neutrophil-to-lymphocyte ratio", "neutrophils / lymphocytes"),
    "plr": Score("Platelet-to-lymphocyte ratio", "platelets / lymphocytes"),
    "milan": Score(
        "Within the Milan criteria",
        """(tumor_count <= 1 and tumor_size <= 5 or tumor_count <= 3 and tumor_size <= 3)
        and not present(macrovascular_invasion, 'macrovascular_invasion')
        and not present(extrahepatic_spread, 'extrahepatic_spread')""",
    ),
    "up_to_seven": Score("Within the up-to-seven criteria", "tumor_size + tumor_count <= 7"),
    "afp_model": Score(
        "AFP model points; up to 2 is low risk",
        "[0, 1, 4][1 + band(tumor_size, 3, 6)] + 2 * (tumor_count >= 4)::int + [0, 2, 3][1 + band(afp, 100, 1000)]",
    ),
    "retreat": Score(
        "RETREAT points, after transplant",
        """(afp > 20)::int + (afp >= 100)::int + (afp >= 1000)::int + 2 * present(mvi, 'mvi')::int
        + band(viable_tumor_size + viable_tumor_count, 0, 5 - 1e-9) + (viable_tumor_size + viable_tumor_count >= 10)::int""",
    ),
}
