/** How far apart two strings are. */
import { BIGINT, DOUBLE, SqlError } from '../../../planner/index.ts';
import type { Emitter, TextValue, Value } from '../../values/index.ts';
import { hostRoutine, I32, i32, leaveIfStopped, select } from '../../wasm/index.ts';
import { allocateText, MAX_VALUE_BYTES } from '../bytes-builder.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { inJavaScript } from '../in-javascript.ts';
import { Whole } from '../whole.ts';
import { rangeOf } from '../wide.ts';
import { characterBytes, codePointAt, countCharacters, endOf } from './strings.ts';

type Points = readonly number[];
type Measure = (a: Points, b: Points) => number;

/** A comparison in JavaScript cannot be cancelled, so its work is bounded. */
const MAX_PAIRS = 100_000_000;
const WINKLER = { threshold: 0.7, longestPrefix: 4, weight: 0.1 };

function pointsOf(text: string): Points {
  const points: number[] = [];
  for (const character of text) points.push(character.codePointAt(0) ?? 0);
  return points;
}

function limitPairs(a: number, b: number): void {
  if (a * b <= MAX_PAIRS) return;
  throw new SqlError('LIMIT_EXCEEDED', `Strings of ${a} and ${b} characters are too long to compare`);
}

const raiseTooManyPairs = hostRoutine('raiseTooManyPairs', [I32, I32], [], limitPairs);

/** One row of the table of costs: for each character of `b`, its code point and the cost of reaching it. */
const CELL_BYTES = 8;

function levenshtein(e: Emitter, [a, b]: readonly TextValue[]): Value {
  const { f } = e;
  const forEachPoint = (text: TextValue, visit: (point: I32) => void): void => {
    const at = f.let(text.pointer);
    f.while(at.ltU(endOf(text)), () => {
      visit(codePointAt(f, at));
      at.set(at.add(characterBytes(at)));
    });
  };
  const least = (x: I32, y: I32): I32 => select(x.ltU(y), x, y);
  const [rows, columns] = [a, b].map((text) => countCharacters(f, text.pointer, endOf(text)));
  f.if(rows.toI64U().mul(columns.toI64U()).gtU(MAX_PAIRS), () => f.call(raiseTooManyPairs, rows, columns));
  const row = allocateText(e, columns.toI64U().mul(CELL_BYTES)).pointer;
  const [end, cost, done] = [f.let(row), f.let(i32(0)), f.let(i32(0))];
  forEachPoint(b, (point) => {
    cost.set(cost.add(1));
    f.store32(end, point);
    f.store32(end, cost, 4);
    end.set(end.add(CELL_BYTES));
  });
  forEachPoint(a, (point) => {
    leaveIfStopped(f);
    const diagonal = f.let(done);
    done.set(done.add(1));
    cost.set(done);
    const fill = (cell: I32): void => {
      const above = f.let(cell.loadI32(4));
      const fromLastRow = f.let(least(diagonal.add(point.ne(cell.loadI32())), above.add(1)));
      cost.set(least(fromLastRow, cost.add(1)));
      f.store32(cell, cost, 4);
      diagonal.set(above);
    };
    f.for(row, end, fill, CELL_BYTES);
  });
  return Whole.ofI32(f, cost, rangeOf(0n, BigInt(MAX_VALUE_BYTES))).value;
}

/** Lowrance and Wagner's algorithm. A swap reaches back only to the row before a character's last occurrence. */
function damerauLevenshtein(a: Points, b: Points): number {
  limitPairs(a.length, b.length);
  const lastSeen = new Map<number, { readonly index: number; readonly rowBefore: Points }>();
  let above = [0, ...b].map((_, index) => index);
  for (const [i, point] of a.entries()) {
    const row = [i + 1];
    let lastMatch = -1;
    for (let j = 0; j < b.length; j++) {
      let cost = Math.min(above[j] + Number(point !== b[j]), above[j + 1] + 1, row[j] + 1);
      const seen = lastMatch < 0 ? undefined : lastSeen.get(b[j]);
      if (seen) cost = Math.min(cost, seen.rowBefore[lastMatch] + (i - seen.index) + (j - lastMatch) - 1);
      if (point === b[j]) lastMatch = j;
      row.push(cost);
    }
    lastSeen.set(point, { index: i, rowBefore: above });
    above = row;
  }
  return above[b.length];
}

function hamming(a: Points, b: Points): number {
  if (a.length !== b.length || a.length === 0)
    throw new SqlError('DATA_ERROR', 'hamming needs strings of the same length, which are not empty');
  return a.filter((point, index) => point !== b[index]).length;
}

function jaccard(a: Points, b: Points): number {
  if (a.length === 0 || b.length === 0)
    throw new SqlError('DATA_ERROR', 'jaccard needs strings that are not empty');
  const either = new Set([...a, ...b]).size;
  return (new Set(a).size + new Set(b).size - either) / either;
}

function jaro(a: Points, b: Points): number {
  limitPairs(a.length, b.length);
  const reach = Math.max(0, Math.floor(Math.max(a.length, b.length) / 2) - 1);
  const isPaired = b.map(() => false);
  const ofA = a.filter((point, i) => {
    for (let j = Math.max(0, i - reach); j <= i + reach && j < b.length; j++) {
      if (isPaired[j] || b[j] !== point) continue;
      isPaired[j] = true;
      return true;
    }
    return false;
  });
  const pairs = ofA.length;
  if (pairs === 0) return 0;
  const outOfOrder = b.filter((_, j) => isPaired[j]).filter((point, index) => point !== ofA[index]).length;
  return (pairs / a.length + pairs / b.length + (pairs - Math.floor(outOfOrder / 2)) / pairs) / 3;
}

function jaroWinkler(a: Points, b: Points): number {
  const similarity = jaro(a, b);
  if (similarity <= WINKLER.threshold) return similarity;
  let prefix = 0;
  while (prefix < Math.min(WINKLER.longestPrefix, a.length) && a[prefix] === b[prefix]) prefix++;
  return similarity + prefix * WINKLER.weight * (1 - similarity);
}

function distance(name: string, measure: Measure): Overload[] {
  return [
    inJavaScript(name, ['VARCHAR', 'VARCHAR'], BIGINT, (a, b) => BigInt(measure(pointsOf(a), pointsOf(b)))),
  ];
}

function similarity(name: string, measure: Measure): Overload[] {
  const compute = (a: string, b: string, least = 0): number => {
    const score = measure(pointsOf(a), pointsOf(b));
    return score >= least ? score : 0;
  };
  return [
    inJavaScript(name, ['VARCHAR', 'VARCHAR'], DOUBLE, compute),
    inJavaScript(name, ['VARCHAR', 'VARCHAR', 'DOUBLE'], DOUBLE, compute),
  ];
}

export const SIMILARITY_FUNCTIONS = [
  scalar('levenshtein', [takes(['VARCHAR', 'VARCHAR'], BIGINT, levenshtein)], {
    aliases: ['editdist3'],
    about: 'The fewest insertions, deletions and substitutions that turn one string into the other.',
    example: ["levenshtein('kitten', 'sitting')", '3'],
  }),
  scalar('damerau_levenshtein', distance('damerau_levenshtein', damerauLevenshtein), {
    about: 'As `levenshtein`, but swapping two neighbours is one edit.',
    example: ["damerau_levenshtein('form', 'from')", '1'],
  }),
  scalar('hamming', distance('hamming', hamming), {
    ...CAN_FAIL,
    aliases: ['mismatches'],
    about: 'The number of positions at which two strings of one length differ. They must not be empty.',
    example: ["hamming('spool', 'stool')", '1'],
  }),
  scalar('jaccard', similarity('jaccard', jaccard).slice(0, 1), {
    ...CAN_FAIL,
    about: 'Of the distinct characters in either string, the share that is in both. They must not be empty.',
    example: ["jaccard('abc', 'bcd')", '0.5'],
  }),
  scalar('jaro_similarity', similarity('jaro', jaro), {
    about: 'The Jaro similarity, from 0 to 1. A score below the third argument becomes 0.',
    example: ["round(jaro_similarity('martha', 'marhta'), 3)", '0.944'],
  }),
  scalar('jaro_winkler_similarity', similarity('jaro_winkler', jaroWinkler), {
    about: 'As `jaro_similarity`, with a bonus for a shared prefix.',
    example: ["round(jaro_winkler_similarity('martha', 'marhta'), 3)", '0.961'],
  }),
];
