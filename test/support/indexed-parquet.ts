/** Parquet files with statistics, page indexes and Bloom filters, in more forms than any one writer makes. */
import { xxHash64 } from '../../operators/formats/parquet/pruning/xxhash.ts';
import { dataPage, dictionaryPage, framed, little, prefixed, thrift } from './parquet-files.ts';

const byNumber = (a, b) => (a < b ? -1 : Number(a > b));
const signed = (bytes: number) => (value) => Buffer.from(little(bytes, value));

export const KINDS = {
  int: { element: { 1: 1 }, plain: signed(4), order: byNumber },
  unsigned: { element: { 1: 2, 6: 14 }, plain: signed(8), order: byNumber },
  millis: { element: { 1: 2, 6: 9 }, plain: signed(8), order: byNumber },
  cents: {
    element: { 1: 7, 2: 3, 6: 5, 7: 2, 8: 6 },
    plain: (value) => signed(3)(value).reverse(),
    order: byNumber,
  },
  float: { element: { 1: 4 }, plain: (value) => Buffer.from(Float32Array.of(value).buffer), order: byNumber },
  double: {
    element: { 1: 5 },
    plain: (value) => Buffer.from(Float64Array.of(value).buffer),
    order: byNumber,
  },
  text: {
    element: { 1: 6, 6: 0 },
    plain: (value) => Buffer.from(value),
    order: (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)),
  },
};

export interface Column {
  readonly kind: keyof typeof KINDS;
  readonly values: readonly unknown[];
  readonly pageRows: number;
  readonly dictionary?: boolean;
  readonly pageIndex?: boolean;
  readonly bloom?: boolean;
  readonly countsNans?: boolean;
  /** `legacy` has only the older fields, ordered by signed bytes. `cut` keeps two bytes of text. */
  readonly bounds?: 'exact' | 'cut' | 'legacy' | 'none';
}

const SALTS = [
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
];
const BLOOM_BLOCKS = 4;

function slices<T>(items: readonly T[], size: number) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
}

function summary({ kind, bounds }: Column, values) {
  const { plain, order } = KINDS[kind];
  const bySignedBytes = (a, b) =>
    Buffer.compare(...[a, b].map((value) => plain(value).map((byte) => byte ^ 128)));
  const sorted = values
    .filter((value) => value !== null && !Number.isNaN(value))
    .sort(bounds === 'legacy' && (kind === 'text' || kind === 'cents') ? bySignedBytes : order);
  const [min, max] = sorted.length === 0 ? [] : [sorted[0], sorted.at(-1)].map(plain);
  const nulls = values.filter((value) => value === null).length;
  return { min, max, nulls, nans: values.length - nulls - sorted.length };
}

function statistics(column: Column, values) {
  const { min, max, nulls, nans } = summary(column, values);
  const counts = { 3: nulls, 9: column.countsNans ? nans : undefined };
  if (column.bounds === 'none') return undefined;
  if (column.bounds === 'legacy') return { ...counts, 1: max, 2: min };
  if (column.bounds !== 'cut' || column.kind !== 'text') return { ...counts, 5: max, 6: min };
  return { ...counts, 5: max?.subarray(0, 2), 6: min?.subarray(0, 2), 7: false };
}

function columnIndex(column: Column, pages) {
  const summaries = pages.map((values) => summary({ ...column, bounds: 'exact' }, values));
  const each = (part) => summaries.map((page) => page[part] ?? Buffer.alloc(0));
  const isUnbounded = summaries.map(({ min }) => min === undefined);
  return {
    1: isUnbounded,
    2: each('min'),
    3: each('max'),
    4: 0,
    5: each('nulls'),
    8: column.countsNans ? each('nans') : undefined,
  };
}

function bloomFilter(stored: Buffer[]) {
  const words = new Uint32Array(8 * BLOOM_BLOCKS);
  for (const hash of stored.map(xxHash64)) {
    const block = Number(((hash >> 32n) * BigInt(BLOOM_BLOCKS)) >> 32n);
    for (const [word, salt] of SALTS.entries())
      words[8 * block + word] |= 1 << Number(((hash * BigInt(salt)) & 0xffff_ffffn) >> 27n);
  }
  const header = { 1: words.byteLength, 2: { 1: {} }, 3: { 1: {} }, 4: { 1: {} } };
  return [...thrift(header)[1], ...Buffer.from(words.buffer)];
}

/** Appends the chunk to `body`, and gives its part of the footer. */
function chunk(column: Column, values, body: number[]) {
  const append = (bytes: number[]) => [4 + body.push(...bytes) - bytes.length, bytes.length];
  const present = (some) => some.filter((value) => value !== null).map(KINDS[column.kind].plain);
  const encoded = (stored) =>
    column.kind === 'text' ? prefixed(...stored) : stored.flatMap((bytes) => [...bytes]);
  const [start] = append(
    column.dictionary ? dictionaryPage(present(values).length, encoded(present(values))) : [],
  );
  const pages = slices(values, column.pageRows);
  let code = 0;
  const locations = pages.map((page, at) => {
    const levels = prefixed(page.flatMap((value) => [2, Number(value !== null)]));
    const data = column.dictionary
      ? [16, ...present(page).flatMap(() => [2, ...little(2, code++)])]
      : encoded(present(page));
    const [offset, bytes] = append(dataPage(page.length, column.dictionary ? 8 : 0, [...levels, ...data]));
    return { 1: offset, 2: bytes, 3: at * column.pageRows };
  });
  const placed = { 4: 0, 5: values.length, 7: 4 + body.length - start, 9: locations[0][1], 11: start };
  const [bloom] = column.bloom ? append(bloomFilter(present(values))) : [];
  const indexes = column.pageIndex ? [{ 1: locations }, columnIndex(column, pages)] : [];
  const places = indexes.flatMap((index) => append(thrift(index)[1]));
  return {
    3: { ...placed, 12: statistics(column, values), 14: bloom },
    ...Object.fromEntries(places.map((value, at) => [4 + at, value])),
  };
}

export function indexedFile(columns: Record<string, Column>, groupRows = Infinity) {
  const all = Object.values(columns);
  const body: number[] = [];
  const size = Math.min(groupRows, all[0].values.length);
  const groups = slices(all[0].values, size).map(({ length }, at) => ({
    1: all.map((column) => chunk(column, slices(column.values, size)[at], body)),
    3: length,
  }));
  const leaves = Object.entries(columns).map(([name, { kind }]) => ({
    3: 1,
    4: Buffer.from(name),
    ...KINDS[kind].element,
  }));
  return framed(
    body,
    thrift({
      2: [{ 4: Buffer.from('root'), 5: all.length }, ...leaves],
      4: groups,
      7: all.map(() => ({ 1: {} })),
    })[1],
  );
}
