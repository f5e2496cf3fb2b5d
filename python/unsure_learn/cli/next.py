"""`unsure-learn next`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import check_not_input


def next_items(
    size: Annotated[int, Option(metavar="N", min=1, help="How many items to choose.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="A .csv table, or .json tasks for Label Studio.")
    ],
    answers: Annotated[
        list[Path] | None,
        Argument(metavar="[ANSWERS]...", help="The answers so far, if any, as for `fit`."),
    ] = None,
    features: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="All the items, answered or not: a table with an item column, an .npz, or a "
            "folder of tables or images. CSV and Parquet may be larger than memory. By default, "
            "the items that ANSWERS hold.",
        ),
    ] = None,
    find: Annotated[
        str | None, Option(metavar="CLASS", help="Look for items of this class, or with this tag.")
    ] = None,
    audit: Annotated[
        bool, Option("--audit", help="Draw a random sample of all the items, for `evaluate`.")
    ] = False,
    machines: options.Machines = None,
    gold: options.Gold = None,
    seed: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            help="Of the random choices. By default an audit is new each time, and a batch is not.",
        ),
    ] = None,
    unsure: options.Unsure = None,
    missing: options.Missing = None,
    format: options.Format = "auto",
    item: options.ItemColumn = None,
    annotator: options.AnnotatorColumn = None,
    label: options.LabelColumn = None,
    question_column: options.QuestionColumn = None,
    header: options.Header = None,
    tag: options.Tag = None,
    tag_separator: options.TagSeparator = None,
    no_tag: options.NoTag = None,
    text: options.TextColumns = None,
    category: options.CategoryColumns = None,
    use: options.UseColumns = None,
    ignore: options.IgnoreColumns = None,
    encoder: options.Encoder = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Choose the items most worth an answer, new or again, for people to label in any tool."""
    import numpy as np

    from unsure_learn.cli import choosing
    from unsure_learn.cli.batches import check_batch_file, write_batch
    from unsure_learn.cli.inputs import Reading, read_inputs
    from unsure_learn.cli.stream import ItemStream, check_outside
    from unsure_learn.features import FeatureOptions
    from unsure_learn.features.items import holds_images
    from unsure_learn.responses import find_ids

    answers = answers or ([gold] if gold else [])
    if not answers and features is None:
        raise ValueError("Give the items to choose from with --features.")
    if audit and find is not None:
        raise ValueError("An audit is a random sample, so --audit cannot go with --find.")
    if machines and not answers:
        raise ValueError("--machine names an annotator, so give the file of its answers too.")
    check_not_input([out], [*answers, features, gold])
    check_outside(out, features)
    check_batch_file(out)

    reading = Reading(
        format, item, annotator or None, label or None, question_column, header, unsure or None,
        missing or None, tag or None, tag_separator, no_tag or None, encoding,
    )  # fmt: skip
    kinds = FeatureOptions(text or (), category or (), use or (), ignore or (), encoder, decimal)
    seed = seed if audit else seed or 0
    # An audit must not draw the numbers that chose an earlier batch with the same seed.
    rng = np.random.default_rng(None if seed is None else [seed, 1 + audit])
    stream = gather = None
    if features is not None and not holds_images(features):
        stream = ItemStream(features, item, encoding, [*kinds.text, *kinds.category])
        gather = partial(stream.gather, size=size if audit else choosing.SAMPLE, rng=rng)
    inputs = read_inputs(
        answers, features, gold, kinds, reading, machines or (), items=gather, featurize=not audit
    )
    check_not_input([out], list(inputs.files))

    if audit:
        batch = choosing.draw_audit(inputs, stream, size, rng)
    else:
        batch = choosing.choose(inputs, stream, size, find, seed or 0, decimal)
    ids, content = batch["item"].to_numpy(), inputs.items
    if content is not None:
        content = stream.content(ids, content) if stream else content[find_ids(ids, content.ids)]
    write_batch(batch.assign(answered_by=choosing.answered_by(inputs, ids)), content, out)
