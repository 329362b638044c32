/** Queries and views, each with its answer computed in JavaScript. */
import { fail } from 'node:assert';
import { balancesAt, type Entry, entriesOf, FACTS, type Marks } from './model.ts';

export type Row = readonly unknown[];

export interface Question {
  readonly text: string;
  readonly answer: (entries: readonly Entry[], marks: Marks) => Row[];
  readonly isOrdered?: boolean;
}

export interface View extends Question {
  readonly name: string;
  readonly clauses: string;
}

const WEIGHTS: Record<string, number | undefined> = { ash: 2, cedar: 3 };

const total = (entries: readonly Entry[]): number => entries.reduce((sum, { amount }) => sum + amount, 0);
const amounts = (entries: readonly Entry[]): number[] =>
  entries.map(({ amount }) => amount).sort((a, b) => a - b);
const distinct = (values: readonly unknown[]): number =>
  new Set(values.filter((value) => value !== null)).size;

function grouped(
  entries: readonly Entry[],
  keyOf: (entry: Entry) => Row,
  measure: (group: Entry[]) => Row,
): Row[] {
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const key = keyOf(entry).join();
    if (groups.get(key)?.push(entry) === undefined) groups.set(key, [entry]);
  }
  return [...groups.values()].map((group) => [...keyOf(group[0]), ...measure(group)]);
}

const byKind = ({ client, kind }: Entry): Row => [client, kind];

/** The rows of each begin with a client, a kind and an amount, so they tell which commits they are of. */
export const VIEWS: readonly View[] = [
  {
    name: 'on_commit',
    clauses: 'REFRESH INCREMENTAL FALLBACK ON COMMIT',
    text: 'SELECT client, kind, sum(amount) AS amount, count(note) AS notes FROM entries GROUP BY ALL',
    answer: (entries) =>
      grouped(entries, byKind, (group) => [total(group), group.filter(({ note }) => note !== null).length]),
  },
  {
    name: 'extremes',
    clauses: 'REFRESH AUTO ON MANUAL',
    text: 'SELECT client, kind, max(amount) AS amount, min(amount) AS least FROM entries GROUP BY ALL',
    answer: (entries) => grouped(entries, byKind, (group) => [amounts(group).at(-1), amounts(group)[0]]),
  },
  {
    name: 'weighed',
    clauses: 'ON SCHEDULE EVERY 3 SECONDS',
    text: `SELECT client, kind, sum(amount * coalesce(weight, 1)) AS amount, count(DISTINCT batch) AS batches
           FROM entries LEFT JOIN weights USING (kind) GROUP BY ALL`,
    answer: (entries) =>
      grouped(entries, byKind, (group) => [
        total(group) * (WEIGHTS[group[0].kind] ?? 1),
        distinct(group.map(({ batch }) => batch)),
      ]),
  },
  {
    name: 'round_sums',
    clauses: 'PARTITION BY (shelf)',
    text: "SELECT client, kind, amount, shelf, note FROM entries WHERE amount % 50 = 0 OR kind = 'mark'",
    answer: (entries) =>
      entries
        .filter(({ amount, kind }) => amount % 50 === 0 || kind === 'mark')
        .map(({ client, kind, amount, shelf, note }) => [client, kind, amount, shelf, note]),
  },
];

export function viewNamed(name: string): View {
  return VIEWS.find((view) => view.name === name) ?? fail(`There is no view ${name}`);
}

export const EVERY_ENTRY: Question = {
  text: 'FROM entries',
  answer: (entries) => entries.map((entry) => Object.values(entry)),
};

export const BALANCES: Question = {
  text: 'SELECT id, balance FROM accounts ORDER BY id',
  answer: (_, marks) => [...balancesAt(marks).entries()],
  isOrdered: true,
};

export const QUESTIONS: readonly Question[] = [
  ...VIEWS,
  BALANCES,
  {
    text: 'SELECT team, shelf, count(*), sum(amount) FROM entries JOIN owners USING (client) GROUP BY ALL',
    answer: (entries) =>
      grouped(
        entries,
        ({ client, shelf }) => [`team ${client % 3}`, shelf],
        (group) => [group.length, total(group)],
      ),
  },
  {
    text: `WITH sums AS (SELECT client, kind, sum(amount) AS amount FROM entries GROUP BY ALL)
           SELECT client, kind FROM sums WHERE amount * 100 > (SELECT sum(amount) FROM sums)`,
    answer: (entries) => {
      const all = total(entries);
      return grouped(entries, byKind, (group) => [total(group)])
        .filter(([, , amount]) => Number(amount) * 100 > all)
        .map(([client, kind]) => [client, kind]);
    },
  },
  {
    text: `SELECT client, amount FROM entries
           QUALIFY row_number() OVER (PARTITION BY client ORDER BY amount DESC) <= 3`,
    answer: (entries) =>
      grouped(
        entries,
        ({ client }) => [client],
        (group) => amounts(group).slice(-3),
      ).flatMap(([client, ...top]) => top.map((amount) => [client, amount])),
  },
  {
    text: 'SELECT amount, client, batch, id FROM entries WHERE shelf = 1 ORDER BY ALL LIMIT 500 OFFSET 20',
    answer: (entries) =>
      entries
        .filter(({ shelf }) => shelf === 1)
        .map(({ amount, client, batch, id }) => [amount, client, batch, id])
        .sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3])
        .slice(20, 520),
    isOrdered: true,
  },
  {
    text: 'SELECT kind, count(DISTINCT note), sum(shuffled) FROM entries JOIN facts ON n = id * 50 GROUP BY kind',
    answer: (entries) =>
      grouped(
        entries,
        ({ kind }) => [kind],
        (group) => [
          distinct(group.map(({ note }) => note)),
          group.reduce((sum, { id }) => sum + ((id * 50 * 7919) % FACTS), 0),
        ],
      ),
  },
];

/** These spill when memory is tight. `shuffled` is a permutation of `n`. */
export const LARGE_QUESTIONS: readonly Question[] = [
  {
    text: "SELECT count(*), sum(a.n), count(*) FILTER (b.label = 'fact number ' || a.shuffled) FROM facts a JOIN facts b ON a.shuffled = b.n",
    answer: () => [[FACTS, (FACTS * (FACTS - 1)) / 2, FACTS]],
  },
  {
    text: 'SELECT count(*), max(copies) FROM (SELECT label, count(*) AS copies FROM facts GROUP BY label)',
    answer: () => [[FACTS, 1]],
  },
  {
    text: `SELECT count(*), count(label) FROM (
             SELECT shuffled, row_number() OVER w - 1 AS place, lag(label) OVER w AS label
             FROM facts WINDOW w AS (ORDER BY shuffled)) WHERE place = shuffled`,
    answer: () => [[FACTS, FACTS - 1]],
  },
];

/** A client whose mark is missing counts as one without commits, so the model still expects its rows. */
export function marksInView(rows: readonly Row[], clients: number): Marks {
  const marks = Array<number>(clients).fill(0);
  for (const [client, kind, amount] of rows) if (kind === 'mark') marks[Number(client)] = Number(amount);
  return marks;
}

export function checkRows(
  found: readonly Row[],
  expected: readonly Row[],
  what: string,
  isOrdered = false,
): void {
  const [ours, theirs] = [found, expected].map((rows) => {
    const lines = rows.map((row) => JSON.stringify(row));
    return isOrdered ? lines : lines.sort();
  });
  const first = ours.length > theirs.length ? ours : theirs;
  const at = first.findIndex((_, row) => ours[row] !== theirs[row]);
  if (at < 0) return;
  fail(
    `Wrong answer to ${what}: ${ours.length} rows for ${theirs.length}, and ${ours[at]} for ${theirs[at]}`,
  );
}

export function checkAnswer({ text, answer, isOrdered }: Question, rows: readonly Row[], marks: Marks): void {
  const entries = marks.flatMap((commits, client) => entriesOf(client, commits));
  checkRows(rows, answer(entries, marks), `${text}, after the commits ${marks.join()}`, isOrdered);
}
