/** The gamma function, by Stirling's series. Small arguments are first moved up to where it is precise. */

const PRECISE_FROM = 15;
const LAST_FINITE = 171.7;
/** B(2k) / (2k (2k − 1)), with the Bernoulli numbers B. */
const SERIES = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360_360];

function correction(x: number): number {
  return SERIES.reduceRight((sum, term) => term + sum / (x * x), 0) / x;
}

/** sin(πx), without the error that multiplying a large `x` by π brings. */
function sinPi(x: number): number {
  const whole = Math.round(x);
  return Math.sin(Math.PI * (x - whole)) * (whole % 2 === 0 ? 1 : -1);
}

function wholeFactorial(n: number): number {
  let product = 1n;
  for (let factor = 2n; factor <= n; factor++) product *= factor;
  return Number(product);
}

export function gamma(x: number): number {
  if (x > LAST_FINITE) return Infinity;
  if (x === 0) return 1 / x;
  if (Number.isInteger(x)) return x < 0 ? Number.NaN : wholeFactorial(x - 1);
  if (x < 0) return Math.PI / (sinPi(x) * gamma(1 - x));
  if (x < PRECISE_FROM) return gamma(x + 1) / x;
  // The whole power would overflow before the result does.
  const halfPower = x ** ((x - 0.5) / 2);
  return Math.sqrt(2 * Math.PI) * Math.exp(correction(x)) * (halfPower / Math.exp(x)) * halfPower;
}

export function logGamma(x: number): number {
  if (Math.abs(x) === Infinity) return Infinity;
  if (Math.abs(x) < Number.EPSILON) return -Math.log(Math.abs(x));
  if (x < 0) return Math.log(Math.PI / Math.abs(sinPi(x))) - logGamma(1 - x);
  if (x < PRECISE_FROM) return Math.log(gamma(x));
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + correction(x);
}
