"""Two hidden factors and two kinds of junk feature, with and without standardising."""

from typing import Any

import numpy as np

from grader.core.messages import msg
from grader.practice.lab import Lab

from ..course_data import make_lowrank

PLAIN, HUGE, TINY = (
    msg("informative only"),
    msg("one huge junk feature"),
    msg("five tiny junk features"),
)
MODES = {msg("raw"): False, msg("standardised"): True}
KEYS = ("mean", "scale", "components", "eigvals")


def run(lab: Lab) -> dict[str, Any]:
    fit, transform = lab.function("fit_pca"), lab.function("pca_transform")
    explain, dominant = lab.function("factor_r2"), lab.function("dominant_feature")

    rng = np.random.default_rng(43)
    X, Z, _ = make_lowrank(500, rng.normal(size=(5, 2)), 0.5, rng)
    tables = {
        PLAIN: X,
        HUGE: np.hstack([X, rng.normal(0, 50, (500, 1))]),
        TINY: np.hstack([X, rng.normal(0, 0.01, (500, 5))]),
    }
    models, r2, share, top = {}, {}, {}, {}
    for name, table in tables.items():
        for mode, standardize in MODES.items():
            fitted = fit(table, standardize)
            model = models[name, mode] = {key: fitted[key] for key in KEYS}
            r2[name, mode] = explain(transform(table, model, 2), Z)
            share[name, mode] = model["eigvals"][0] / np.var(table / model["scale"], axis=0).sum()
            top[name, mode] = int(dominant(model, 0))
    in_other_units = X * [1000, 1, 1, 1, 1]
    converted = {mode: fit(in_other_units, MODES[mode])["eigvals"] for mode in MODES}
    drift = np.abs(converted["standardised"] - models[PLAIN, "standardised"]["eigvals"]).max()
    converted_share = converted["raw"][0] / np.var(in_other_units, axis=0).sum()

    def effect(name: str) -> str:
        before, after = r2[name, "raw"], r2[name, "standardised"]
        verb = msg("raises") if after.mean() > before.mean() else msg("lowers")
        return msg(
            "standardising {verb} R² from {before_z1:.3f} and {before_z2:.3f} to {after_z1:.3f} and {after_z2:.3f}",
            verb=verb,
            before_z1=before[0],
            before_z2=before[1],
            after_z1=after[0],
            after_z2=after[1],
        )

    header = [
        msg("data"),
        msg("columns"),
        msg("share of PC1"),
        msg("top feature of PC1"),
        msg("R² of z1"),
        msg("R² of z2"),
    ]
    lab.table(header, ((*each, share[each], top[each], *r2[each]) for each in r2))
    lab.observe(
        msg(
            "With {huge} (feature 5), the raw first component holds {share:.1%} of the variance and is led by feature {top}. Here {effect}.",
            huge=HUGE,
            share=share[HUGE, "raw"],
            top=top[HUGE, "raw"],
            effect=effect(HUGE),
        )
    )
    lab.observe(msg("With {tiny} (features 5 to 9), {effect}.", tiny=TINY, effect=effect(TINY)))
    lab.observe(msg("With no junk at all, {effect}.", effect=effect(PLAIN)))
    lab.observe(
        msg(
            "Multiplying feature 0 by 1000 takes the raw first component's share from {share:.1%} to {converted_share:.3%}. The standardised eigenvalues move by {drift:.0e}.",
            share=share[PLAIN, "raw"],
            converted_share=converted_share,
            drift=drift,
        )
    )

    recovered, *loadings = lab.axes(3)
    for side, mode in zip((-0.2, 0.2), MODES):
        heights = [r2[name, mode].mean() for name in tables]
        bars = recovered.bar(np.arange(3) + side, heights, 0.4, label=mode)
        recovered.bar_label(bars, fmt="%.2f")
        for panel, name in zip(loadings, (HUGE, TINY)):
            weights = np.hypot(*models[name, mode]["components"][:2])
            panel.bar(np.arange(len(weights)) + side, weights, 0.4, label=mode)
    recovered.set_xticks(range(3), [msg("no junk"), msg("one huge"), msg("five tiny")])
    recovered.set(
        title=msg("Factors recovered by two components"), ylabel=msg("R², mean of both factors")
    )
    for panel, name in zip(loadings, (HUGE, TINY)):
        d = tables[name].shape[1]
        panel.axvspan(4.5, d - 0.5, color="0.9", zorder=0, label=msg("junk"))
        panel.set(
            title=msg("Loadings with {name}", name=name), xlabel=msg("feature"), xticks=range(d)
        )
        panel.set(ylabel=msg("size of the loadings on PC1 and PC2"))
    for panel in (recovered, *loadings):
        panel.set(ylim=(0, 1.2), yticks=np.linspace(0, 1, 6))
        panel.legend(loc="upper center", ncols=3)
    return {"r2": r2, "share": share, "top": top, "drift": drift, "converted": converted_share}
