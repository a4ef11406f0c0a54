"""Fits the polynomials of the maths functions. Needs NumPy and mpmath.

python jit/llvm/math/fit.py | clang-format --assume-filename=x.hpp > jit/llvm/math/coefficients.hpp
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Function = Callable[[Array], Array]
Exact = Callable[[Any], Any]  # Of mpmath's numbers.
Fit = tuple[list[float], float]

mp.mp.prec = 200
LN2 = math.log(2)
GELU_END = 5.875
GELU_PIECES = 32
GELU_STEP = 0.1875
erf: Function = np.vectorize(math.erf)
erfc: Function = np.vectorize(math.erfc)


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's algorithm: least squares, with the weight moved to where the error is worst."""
    weights = np.ones_like(target)
    for _ in range(200):
        root = np.sqrt(weights)
        solution: Array = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-300
        weights /= weights.sum()
    return solution


def chebyshev_points(span: tuple[float, float], count: int) -> Array:
    angles = np.pi * (np.arange(count) + 0.5) / count
    return np.asarray(np.mean(span) + np.ptp(span) / 2 * np.cos(angles))


def fit(
    function: Function,
    span: tuple[float, float],
    degree: int,
    fixed: Sequence[float] = (),
    weight: Function | None = None,
) -> Fit:
    """Coefficients from the constant up, and the worst weighted (by default, relative) error.

    Each coefficient is rounded to f32 before the next are fitted, so they make up for it.
    """
    x = chebyshev_points(span, 600)
    y = function(x)
    scale = weight(x) if weight else 1 / np.abs(y)
    basis = np.vander(x, degree + 1, increasing=True) * scale[:, None]
    found = list(fixed)
    while len(found) <= degree:
        rest = y * scale - basis[:, : len(found)] @ np.array(found)
        found.append(float(np.float32(minimax(basis[:, len(found) :], rest)[0])))
    return found, float(np.abs(basis @ np.array(found) - y * scale).max())


def fit_exactly(basis: list[list[Any]], target: list[Any], kind: type) -> Fit:
    """The same for any basis, to more digits than NumPy has: it only fits what is left over."""
    # Powers are too alike for NumPy to tell apart, so it gets an orthogonal basis. The last terms
    # come first in it, since they are fitted the longest.
    orthogonal, triangle = mp.qr(mp.matrix([row[::-1] for row in basis]), mode="skinny")
    rough = np.array(orthogonal.tolist(), dtype=float)
    found = [mp.mpf(0)] * len(basis[0])

    def errors() -> Array:
        return np.array([float(y - mp.fdot(b, found)) for b, y in zip(basis, target, strict=True)])

    for first in [0, 0, *range(len(found))]:
        free = len(found) - first
        steps = mp.lu_solve(triangle[:free, :free], minimax(rough[:, :free], errors()).tolist())
        for i, step in enumerate(steps):
            found[-1 - i] += step
        found[first] = mp.mpf(float(kind(float(found[first]))))
    return [float(c) for c in found], float(np.abs(errors()).max())


def exact_points(span: tuple[float, float]) -> list[Any]:
    return [mp.mpf(float(x)) for x in chebyshev_points(span, 300)]


def fit_terms(
    function: Exact, weight: Exact, span: tuple[float, float], count: int, kind: type
) -> Fit:
    x = exact_points(span)
    scales = [weight(v) for v in x]
    basis = [[s * v**k for k in range(count)] for v, s in zip(x, scales, strict=True)]
    return fit_exactly(basis, [s * function(v) for v, s in zip(x, scales, strict=True)], kind)


def floats(values: Sequence[float]) -> str:
    return "{" + ", ".join(f"{np.float32(value)!s}F" for value in values) + "}"


def show(name: str, comment: str, result: Fit) -> None:
    print(f"\n/// {comment} Error {result[1]:.1e}.")
    print(f"inline constexpr std::array {name}{floats(result[0])};")


def doubles(values: Sequence[float]) -> str:
    return "{" + ", ".join(repr(value) for value in values) + "}"


def show_wide(name: str, comment: str, result: Fit) -> None:
    print(f"\n/// {comment} Error {result[1]:.1e}.")
    print(f"inline constexpr std::array {name}{doubles(result[0])};")


def show_both(name: str, comment: str, narrow: Fit, wide: Fit) -> None:
    print(f"\n/// {comment} Errors {narrow[1]:.1e} and {wide[1]:.1e}.")
    both = f"std::array{floats(narrow[0])}, std::array{doubles(wide[0])}"
    print(f"inline constexpr std::pair {name}{{{both}}};")


def fit_both(
    function: Exact, weight: Exact, span: tuple[float, float], counts: tuple[int, int]
) -> tuple[Fit, Fit]:
    return (
        fit_terms(function, weight, span, counts[0], np.float32),
        fit_terms(function, weight, span, counts[1], np.float64),
    )


def show_odd(name: str, function: Exact, end: float, counts: tuple[int, int]) -> None:
    """For a function that is r + r^3 * P(r^2)."""
    show_both(
        f"{name}_terms",
        f"({name}(r) - r) / r^3 in r^2, for |r| <= {end:.3g}.",
        *fit_both(
            lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
            lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
            (0, end**2),
            counts,
        ),
    )


def show_tan() -> None:
    def ratio(above: int, below: int, kind: type) -> tuple[Fit, Fit]:
        basis, target = [], []
        for s in exact_points((0, (1.01 * math.pi / 4) ** 2)):
            y = mp.tan(mp.sqrt(s)) / mp.sqrt(s)
            basis.append([s**k for k in range(1, above + 1)])
            basis[-1] += [-y * s**k for k in range(1, below + 1)]
            target.append(y - 1)
        found, error = fit_exactly(basis, target, kind)
        return (found[:above], error), (found[above:], error)

    narrow, wide = ratio(1, 2, np.float32), ratio(3, 4, np.float64)
    comment = "tan(r) = r (1 + s P(s)) / (1 + s Q(s)), s = r^2, |r| <= pi / 4."
    show_both("tan_p", comment, narrow[0], wide[0])
    show_both("tan_q", "Its Q.", narrow[1], wide[1])


def show_exponentials(half: float) -> None:
    show_both(
        "exp_tail_terms",
        "(e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.",
        *fit_both(
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r * r / mp.expm1(r),
            (-half, half),
            (5, 10),
        ),
    )
    show_wide(
        "wide_exp2_terms",
        "(2^r - 1) / r for |r| <= 1/2.",
        fit_terms(lambda r: (2**r - 1) / r, lambda r: r / 2**r, (-0.5, 0.5), 11, np.float64),
    )
    show_odd("sinh", mp.sinh, half, (2, 5))
    show_both(
        "cosh_terms",
        "(cosh(r) - 1) / r^2 in r^2, for |r| <= ln(2) / 2.",
        *fit_both(lambda s: (mp.cosh(mp.sqrt(s)) - 1) / s, lambda s: s, (0, half**2), (3, 5)),
    )


def show_wide_logarithms() -> None:
    def tail(z: Any) -> Any:
        return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    span = (0, 1.001 * (3 - 2 * math.sqrt(2)) ** 2)
    show_wide(
        "atanh_terms",
        "(2 atanh(s) - 2s) / s^3 in s^2, for |s| <= 3 - sqrt(8).",
        fit_terms(tail, lambda z: z / 2, span, 7, np.float64),
    )
    show_wide(
        "atanh_tail_terms",
        "(2 atanh(s) - 2s - 2s^3 / 3) / s^5 likewise.",
        fit_terms(lambda z: (3 * tail(z) - 2) / (3 * z), lambda z: z * z / 2, span, 8, np.float64),
    )


def show_pi() -> None:
    def parts(widths: Sequence[int]) -> list[float]:
        found, rest = [], +mp.pi
        for width in widths:
            with mp.workprec(width):
                part = +rest
            found.append(float(part))
            rest -= part
        return found

    print("\n/// Sums that make pi.")
    both = f"std::array{floats(parts([24] * 3))}, std::array{doubles(parts([53] * 3))}"
    print(f"inline constexpr std::pair pi_parts{{{both}}};")
    print("/// All but the last have exact products with whole numbers up to 2^21.")
    print(f"inline constexpr std::array short_pi_parts{doubles(parts([32, 32, 32, 53]))};")
    with mp.workprec(1400):
        digits = f"{int(mp.ldexp(1 / mp.pi, 64 * 19)):0{16 * 19}x}"
    words = ", ".join("0x" + digits[i : i + 16] for i in range(0, len(digits), 16))
    print("\n/// The bits of 1 / pi, from the point on.")
    print(f"inline constexpr std::array<std::uint64_t, 19> inverse_pi_bits{{{words}}};")


def normal_tail(a: Array) -> Array:
    return erfc(a / math.sqrt(2)) / 2


def show_gelu_ratio() -> None:
    """Fits P - y * Q, which is linear, and weights it by the last Q until that settles."""
    a = chebyshev_points((0, GELU_END), 200)
    y, powers = np.sqrt(normal_tail(a)), np.vander(a, 6, increasing=True)
    basis = np.hstack([(GELU_END - a)[:, None] * powers[:, :4], -y[:, None] * powers[:, 1:]])
    q = np.ones(1)
    for _ in range(3):
        # Where Phi is large, so is the rounding error, which leaves less room for the fit's.
        scale = y * (1 + 12 * y * y) / np.abs(np.polyval(q[::-1], a))
        solution = minimax(basis * scale[:, None], y * scale)
        p, q = solution[:4], np.r_[1, solution[4:]]
    print("\n/// Phi(-a) = ((end - a) * P(a) / Q(a))^2 for a <= end. P's last coefficient is 1.")
    print(f"inline constexpr double normal_tail_end = {GELU_END};")
    print(f"inline constexpr std::array normal_tail_p{floats(list(p / p[-1]))};")
    print(f"inline constexpr std::array normal_tail_q{floats(list(q / p[-1]))};")


def show_gelu_pieces() -> None:
    def piece(i: int) -> Fit:
        span, fixed = ((0.0, 0.5), [0.5]) if i == 0 else ((-0.5, 0.5), [])
        return fit(lambda r: normal_tail((i + r) * GELU_STEP), span, 3, fixed, np.ones_like)

    pieces = [piece(i) for i in range(GELU_PIECES - 1)] + [([0.0] * 4, 0.0)]
    print(f"\ninline constexpr double normal_tail_step = {GELU_STEP};")
    print("\n/// Phi(-(i + r) * step) for |r| <= 1/2: [power of r][i]. The last piece is zero.")
    print(f"/// Absolute error {max(error for _, error in pieces):.1e}.")
    rows = ", ".join(floats([c[power] for c, _ in pieces]) for power in range(4))
    kind = f"std::array<std::array<float, {GELU_PIECES}>, 4>"
    print(f"inline constexpr {kind} normal_tail_pieces{{{{{rows}}}}};")


def main() -> None:
    print("// Written by fit.py. Coefficients run from the constant term up.")
    print("// A pair holds those for f32, then those for f64.")
    print("#pragma once\n\n#include <array>\n#include <cstdint>\n#include <utility>\n")
    print("namespace tilewright::detail::math {")
    half = 0.5002 * LN2
    show("exp_terms", "e^r for |r| <= ln(2) / 2.", fit(np.exp, (-half, half), 5, [1]))
    show("exp2_terms", "2^r for |r| <= 1/2.", fit(np.exp2, (-0.5, 0.5), 5, [1]))
    show(
        "tanh_terms",
        "(e^2r - 1) / r for |r| <= ln(2) / 4.",
        fit(lambda r: np.expm1(2 * r) / r, (-half / 2, half / 2), 5, [2]),
    )
    show(
        "expm1_terms",
        "(e^r - 1) / r for |r| <= ln(2) / 2.",
        fit(lambda r: np.expm1(r) / r, (-half, half), 5, [1]),
    )
    show(
        "erf_terms",
        "ln(erfc(a)) / a + 1 for a <= 4, weighted by its effect on erf.",
        fit(lambda a: np.log(erfc(a)) / a + 1, (1e-4, 4), 7, [], lambda a: a * erfc(a) / erf(a)),
    )
    show_gelu_ratio()
    show_gelu_pieces()
    show(
        "log_terms",
        "(ln(1 + f) - f) / f^2 for 1 + f within a factor sqrt(2) of 1.",
        fit(
            lambda f: (np.log1p(f) - f) / f**2,
            (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
            7,
            weight=lambda f: np.abs(f**2 / np.log1p(f)),
        ),
    )
    show("log1p_terms", "ln(1 + u) / u for u <= 1.", fit(lambda u: np.log1p(u) / u, (0, 1), 9, [1]))
    show_exponentials(half)
    show_wide_logarithms()
    show_both(
        "cbrt_terms",
        "t^(-1/3) for t near 1.",
        *fit_both(lambda t: 1 / mp.cbrt(t), mp.cbrt, (0.895, 1.11), (4, 7)),
    )
    show_odd("sin", mp.sin, 1.015 * math.pi / 2, (4, 8))
    show_tan()
    show_odd("asin", mp.asin, 0.5, (5, 12))
    show_odd("atan", mp.atan, 1, (8, 20))
    show_pi()
    print("\n}  // namespace tilewright::detail::math")


if __name__ == "__main__":
    main()
