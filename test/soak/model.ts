/**
 * A client's nth commit depends only on the client and on n, and leaves n in the client's _mark_, a row of `entries`.
 * So the marks of a snapshot say all that it must hold, whoever reads it and whatever has crashed since.
 */
import { type Connection, sql } from 'bobbin-sql';

export interface Entry {
  readonly client: number;
  readonly batch: number;
  readonly id: number;
  readonly shelf: number;
  readonly kind: string;
  readonly amount: number;
  readonly note: string | null;
}

/** By client: how many commits it has made. */
export type Marks = readonly number[];

export const KINDS = ['ash', 'beech', 'cedar', 'damson', 'elm'];
export const ACCOUNTS = 256;
export const FACTS = 300_000;
export const MARKS = "SELECT amount FROM entries WHERE kind = 'mark' ORDER BY client";

const SHELVES = 3;
/** How many commits after its own a batch is raised, thinned and deleted. */
const [RAISED_AFTER, THINNED_AFTER, DELETED_AFTER] = [1, 2, 5];
const TRANSFER_EVERY = 3;

export function tablesFor(clients: number): string {
  return `
    CREATE TABLE entries (client INT, batch INT, id INT, shelf INT, kind VARCHAR, amount BIGINT, note VARCHAR)
      PARTITION BY (shelf) DISTRIBUTED BY HASH (client) BUCKETS 4;
    INSERT INTO entries SELECT range, 0, 0, 0, 'mark', 0, NULL FROM range(${clients});
    CREATE TABLE owners DISTRIBUTED BY HASH (client) BUCKETS 4 AS
      SELECT range::INT AS client, 'team ' || range % 3 AS team FROM range(${clients});
    CREATE TABLE weights (kind VARCHAR PRIMARY KEY, weight INT);
    INSERT INTO weights VALUES ('ash', 2), ('cedar', 3);
    CREATE TABLE accounts (id INT PRIMARY KEY, balance INT NOT NULL);
    INSERT INTO accounts SELECT range, 0 FROM range(${ACCOUNTS});
    CREATE TABLE facts AS SELECT range AS n, range * 7919 % ${FACTS} AS shuffled, 'fact number ' || range AS label
      FROM range(${FACTS});`;
}

/** Most batches fit the log, and some need files. */
function rowsIn(client: number, batch: number): number {
  const turn = client + batch;
  if (turn % 11 === 0) return 2500 + ((turn * 7919) % 2000);
  return turn % 4 === 0 ? 300 : 1 + (turn % 5);
}

function newEntry(client: number, batch: number, id: number): Entry {
  const note = id % 7 === 0 ? null : `note ${id} of batch ${batch}`;
  const amount = (id * 37 + batch * 11 + client) % 1000;
  return {
    client,
    batch,
    id,
    shelf: batch % SHELVES,
    kind: KINDS[(id + batch) % KINDS.length],
    amount,
    note,
  };
}

export function entriesOf(client: number, commits: number): Entry[] {
  const entries: Entry[] = [{ client, batch: 0, id: 0, shelf: 0, kind: 'mark', amount: commits, note: null }];
  for (let batch = Math.max(1, commits - DELETED_AFTER + 1); batch <= commits; batch++) {
    for (let id = 0; id < rowsIn(client, batch); id++) {
      if (batch + THINNED_AFTER <= commits && id % 2 === 1) continue;
      const entry = newEntry(client, batch, id);
      const isRaised = batch + RAISED_AFTER <= commits && id % 3 === 0;
      entries.push(isRaised ? { ...entry, amount: entry.amount + 1000 } : entry);
    }
  }
  return entries;
}

/** Each client carries a sum of its own from account to account. Two that meet at one conflict. */
function accountOf(client: number, commits: number): number {
  return (client * 8 + Math.floor(commits / TRANSFER_EVERY) * (client + 1)) % ACCOUNTS;
}

export function isTransfer(commit: number): boolean {
  return commit % TRANSFER_EVERY === 0;
}

export function balancesAt(marks: Marks): number[] {
  const balances = Array<number>(ACCOUNTS).fill(0);
  for (const [client, commits] of marks.entries()) {
    balances[accountOf(client, 0)] -= client + 1;
    balances[accountOf(client, commits)] += client + 1;
  }
  return balances;
}

/** The statements of a client's nth transaction, without BEGIN and COMMIT. */
export function changesOf(
  client: number,
  n: number,
): ((session: Connection, options: object) => Promise<unknown>)[] {
  const own = `client = ${client} AND kind <> 'mark'`;
  const statements = [
    `UPDATE entries SET amount = amount + 1000 WHERE ${own} AND batch = ${n - RAISED_AFTER} AND id % 3 = 0`,
    `DELETE FROM entries WHERE ${own} AND (batch = ${n - DELETED_AFTER} OR batch = ${n - THINNED_AFTER} AND id % 2 = 1)`,
    `UPDATE entries SET amount = amount + 1 WHERE client = ${client} AND kind = 'mark'`,
  ];
  if (isTransfer(n)) {
    statements.push(`
      INSERT INTO accounts VALUES (${accountOf(client, n - 1)}, ${-client - 1}), (${accountOf(client, n)}, ${client + 1})
      ON CONFLICT DO UPDATE SET balance = balance + excluded.balance`);
  }
  return [
    (session, options) => addBatch(session, options, client, n),
    ...statements.map((text) => (session: Connection, options: object) => session.query(text, options)),
  ];
}

function addBatch(session: Connection, options: object, client: number, batch: number): Promise<unknown> {
  const entries = Array.from({ length: rowsIn(client, batch) }, (_, id) => newEntry(client, batch, id));
  if (batch % 3 === 0) return session.insert('entries', entries, options);
  if (batch % 3 === 1 && entries.length < 10) {
    const rows = entries.map((entry) => sql`(${sql.join(Object.values(entry))})`);
    return session.query(sql`INSERT INTO entries VALUES ${sql.join(rows)}`, options);
  }
  return session.query(
    `INSERT INTO entries
     SELECT ${client}, ${batch}, id, ${batch % SHELVES}, ['${KINDS.join("', '")}'][1 + (id + ${batch}) % ${KINDS.length}],
       (id * 37 + ${batch * 11 + client}) % 1000, CASE WHEN id % 7 > 0 THEN 'note ' || id || ' of batch ${batch}' END
     FROM range(${entries.length}) r(id)`,
    options,
  );
}
