"""Random beliefs and decision rules, written as a user writes them."""


def number(value, percent=False):
    return f"{100 * value:.3g}%" if percent else f"{value:.3g}"


def on_effect(dice, centre, width, percent=False, may_be_certain=False):
    """A belief of any family, about `centre` and about `width` wide."""

    def normal(mean, sd):
        return f"normal({number(mean, percent)}, {number(sd, percent)})"

    heavy = (
        f"t({dice.pick(1, 2, 3, 3, 5, 30)}, {number(centre, percent)}, {number(width, percent)})"
    )
    bumps = dice.pick(4, 10, 50)
    return dice.pick(
        *[normal(centre, width)] * 3,
        f"between({number(centre - width, percent)}, {number(centre + width, percent)})",
        *[heavy] * 2,
        f"0.3*0 + 0.7*{dice.pick(normal(centre, width), heavy)}",
        f"0.8*{normal(centre, width / 2)} + 0.2*{normal(-centre, 3 * width)}",
        " + ".join(f"{1 / bumps}*{normal(dice.gauss(centre, width), width)}" for _ in range(bumps))
        if dice.chance(0.3)
        else normal(centre, width * dice.pick(0.01, 10)),
        *[number(centre, percent)] * (2 if may_be_certain else 0),
    )


def on_rate(dice, rate):
    informed = f"beta(mean={rate:.3g}, n={dice.spread(3, 3000) / rate:.3g})"
    return dice.pick(informed, informed, f"0.8*{informed} + 0.2*beta(1, 1)")


def on_mean(dice, mean, sd):
    width = sd * dice.spread(0.01, 0.3)
    informed = f"normal({mean:.3g}, {width:.3g})"
    robust = f"0.8*{informed} + 0.2*normal({mean:.3g}, {sd:.3g})"
    return dice.pick(informed, informed, robust, f"t(3, {mean:.3g}, {width:.3g})")


def rule(dice, step, percent=False):
    """`step` is the size of a plausible margin."""
    margin = step * dice.pick(-1, -0.3, 0.3)
    return {
        "threshold": dice.maybe(0.25, 0.51, 0.8, 0.9, 0.975, 0.99, 0.99999),
        "margin": dice.maybe(0.25, number(margin, True) if percent else float(number(margin))),
        "direction": dice.maybe(0.3, "higher", "lower"),
        "level": dice.maybe(0.1, 0.5, 0.8, 0.95, 0.999),
    }
