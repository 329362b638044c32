import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const MOST_ENTRIES = 1000;

/** Earlier entries, the oldest first. In the file each is a line of JSON, so shells may add to it at once. */
export class History {
  readonly entries: string[];
  private readonly path = process.env.BOBBIN_HISTORY ?? join(homedir(), '.bobbin_history');

  constructor() {
    const lines = attempted(() => readFileSync(this.path, 'utf8').split('\n')) ?? [];
    const entries = lines.map((line) => attempted((): unknown => JSON.parse(line)));
    this.entries = entries.filter((entry) => typeof entry === 'string').slice(-MOST_ENTRIES);
    if (this.entries.length === MOST_ENTRIES && lines.length > 2 * MOST_ENTRIES)
      attempted(() => writeFileSync(this.path, this.entries.map(lineOf).join('')));
  }

  add(entry: string): void {
    if (entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    attempted(() => appendFileSync(this.path, lineOf(entry), { mode: 0o600 }));
  }
}

function lineOf(entry: string): string {
  return `${JSON.stringify(entry)}\n`;
}

/** The shell works without its history, as in a home that cannot be written. */
function attempted<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
