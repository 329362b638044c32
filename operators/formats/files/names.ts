/** Names for columns as DuckDB makes them: none is empty, and a second `id`, in any case, is `id_1`. */

/** For a file that declares its schema. */
export function distinctNames(names: readonly string[]): string[] {
  return numbered(names.map((name, index) => name || `C${index}`));
}

/** For text, where a missing name is `column07`. */
export function usableNames(names: readonly string[]): string[] {
  const digits = String(names.length - 1).length;
  return numbered(names.map((name, index) => name || `column${String(index).padStart(digits, '0')}`));
}

function numbered(stems: readonly string[]): string[] {
  const taken = new Set<string>();
  // Many fields of one name would otherwise each try every suffix again.
  const suffixes = new Map<string, number>();
  return stems.map((stem) => {
    let [name, suffix] = [stem, suffixes.get(stem.toLowerCase()) ?? 1];
    while (taken.has(name.toLowerCase())) name = `${stem}_${suffix++}`;
    suffixes.set(stem.toLowerCase(), suffix);
    taken.add(name.toLowerCase());
    return name;
  });
}
