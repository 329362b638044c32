/** The candidate that `name` is most likely a misspelling of, if any is near enough. Ignores case. */
export function closest(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = name.toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.min(wanted.length, Math.floor(wanted.length / 3) + 2);
  let containing: string | undefined;
  for (const candidate of candidates) {
    const key = candidate.toLowerCase();
    if (key === wanted) return candidate;
    if (wanted.length >= 3 && key.includes(wanted)) containing ??= candidate;
    if (Math.abs(key.length - wanted.length) >= bestDistance) continue;
    const distance = editDistance(wanted, key);
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best ?? containing;
}

/** Lists up to three: the closest, and then names that hold this one. */
export function nearMatches(name: string, candidates: readonly string[]): string | undefined {
  const first = closest(name, candidates);
  const second = closest(
    name,
    candidates.filter((other) => other !== first),
  );
  const longer = candidates
    .filter((other) => name.length > 2 && other.includes(name))
    .toSorted((a, b) => a.length - b.length);
  const matches = [...new Set([first, second, ...longer])].filter((match) => match !== undefined).slice(0, 3);
  return matches.length === 0
    ? undefined
    : `Did you mean ${matches.map((match) => `"${match}"`).join(' or ')}?`;
}

export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  const match = closest(name, candidates);
  return match === undefined ? undefined : `Did you mean "${match}"?`;
}

/** Swapping two neighbours counts as one edit. */
function editDistance(a: string, b: string): number {
  let beforeLast: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      if (swapped) row[j] = Math.min(row[j], beforeLast[j - 2] + 1);
    }
    [beforeLast, last] = [last, row];
  }
  return last[b.length];
}
