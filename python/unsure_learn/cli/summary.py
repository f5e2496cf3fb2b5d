"""Says what was found in the files of answers and features."""

import re

import numpy as np

from unsure_learn.cli.console import say, warn, with_options
from unsure_learn.features import Recipe
from unsure_learn.io.reading import AnswerFiles, Question
from unsure_learn.responses import ANONYMOUS, UNSURE, Responses, label_key
from unsure_learn.responses.tables import ROW
from unsure_learn.responses.values import as_names, counted, listed

_FATES = {"skipped": "skipped, read as unsure", "repeated": "repeated, of which the last stands"}
_MODEL = re.compile(
    r"(?<![a-z])(llm|chatgpt|openai|gpt|davinci|gemini|gemma[-_ ]?\d|llama|mistral|mixtral|qwen"
    r"|deepseek|grok|phi[-_ ]?\d|claude[-_ ]?(\d|opus|sonnet|haiku|instant)|claude$|sonnet|haiku"
    r"|o[134][-_ ](mini|pro|preview)|command[-_ ]r|flan|vicuna|falcon[-_ ]?\d|distilbert|deberta"
    r"|model|zero[-_ ]?shot|few[-_ ]?shot)(?![a-z])"
)


def describe_answers(files: AnswerFiles, questions: list[Question]) -> None:
    for number, source in enumerate(files.sources[:10]):
        roles = {r: name for r, name in source.roles().items() if name and str(name).lower() != r}
        read = "".join(
            ", items numbered from 1" if name == ROW else f", {role} from {name!r}"
            for role, name in roles.items()
        )
        if source.format == "wide" and len(files.sources) == 1:
            read += f", annotators {listed(questions[0].y.annotators, 12)}"
        where = f"{source.path}: " if len(files.sources) > 1 else ""
        say(f"{'' if number else 'Format:':12}{where}{source.format}{read}")
    if len(files.sources) > 10:
        say(f"            and {counted(len(files.sources) - 10, 'more file')}")

    for column in dict.fromkeys(question.column for question in questions):
        asked = [question for question in questions if question.column == column]
        if len(asked) < len(questions):
            say(f"Question:   {column}")
        _describe_counts(asked[0].y)
        if asked[0].tag is None:
            _describe_classes(asked[0].y)
        else:
            _describe_tags(asked)
        _describe_unsure(asked[0].y)
    spelt = {label_key(name) for q in questions for name in q.y.spellings.get(UNSURE, [])}
    if unused := [name for name in as_names(files.reading.unsure) if label_key(name) not in spelt]:
        warn(f"No answer is {listed(unused)}, which --unsure names.")


def _describe_counts(y: Responses) -> None:
    nobody = y.annotators.tolist() == [ANONYMOUS]
    people = "unnamed annotators" if nobody else counted(len(y.annotators), "annotator")
    answered = counted(int(np.count_nonzero(np.bincount(y.row))), "item")
    say(f"Answers:    {counted(len(y.code), 'answer')} from {people} on {answered}")
    for kind, number in sorted(y.tally.items()):
        say(f"            {number:,} {_FATES.get(kind, f'{kind}, left out')}")


def _with_counts(names: list[object], counts: list[int]) -> str:
    shown = [f"{name!r} ({n:,})" for name, n in zip(names[:20], counts, strict=False)]
    return (", ".join(shown) or "none") + (
        f" and {len(names) - 20} more" if len(names) > 20 else ""
    )


def _describe_classes(y: Responses) -> None:
    counts = np.bincount(y.code, minlength=len(y.classes)).tolist()
    say(f"Classes:    {_with_counts(y.classes.tolist(), counts)}")
    for name, spellings in sorted(y.spellings.items()):
        if name != UNSURE:
            say(f"            {listed(spellings)} are one class")


def _describe_tags(asked: list[Question]) -> None:
    counts = [int(q.y.counts()[:, :-1][:, q.y.classes == "yes"].sum()) for q in asked]
    say(f"Tags:       {_with_counts([q.tag for q in asked], counts)}")
    say("            each is a yes-or-no question")
    if "empty" in asked[0].y.tally:
        say("            if an empty answer means that no tag applies, pass --no-tag ''")


def _describe_unsure(y: Responses) -> None:
    number, spelt = int(np.count_nonzero(y.code == len(y.classes))), y.spellings.get(UNSURE)
    share = f"{counted(number, 'answer')} ({number / len(y.code):.1%})"
    say(f"Unsure:     {share}" + (f", spelt {listed(spelt)}" if spelt else ""))


def describe_machines(annotators: list[object], machines: list[object]) -> None:
    if machines:
        say(f"Machines:   {listed(machines, 12)}")
    people = [str(name) for name in annotators if name not in machines]
    if suspects := [name for name in people if _MODEL.search(name.lower()) and "@" not in name]:
        warn(
            f"{listed(suspects)} may be the name of a language model, but was taken for a "
            "person's. To let people's answers correct a model's, pass "
            f"`machines={suspects[:12]}`."
        )


def describe_features(recipe: Recipe) -> None:
    say(f"Features:   {recipe.describe()}")
    for reason in dict.fromkeys(recipe.left_out.values()):
        names = [name for name, why in recipe.left_out.items() if why == reason]
        say(f"            left out {listed(names)} ({with_options(reason)})")
