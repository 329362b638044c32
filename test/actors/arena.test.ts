import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import {
  ARENA_BYTES,
  allocateInHeap,
  arena,
  freeHeap,
  PAGE_BYTES,
  rewindHeap,
  Workspace,
} from '../../operators/index.ts';

const SEEDED = { seed: 1, numRuns: 100 };
const OUT_OF_MEMORY = expect.objectContaining({ code: 'OUT_OF_MEMORY' });
const memory = arena();

afterEach(() => {
  vi.restoreAllMocks();
  expect(memory.pagesInUse()).toBe(0);
});

interface Run {
  owner: number;
  address: number;
  pages: number;
}

const pagesOf = (runs: Run[]) => runs.reduce((sum, run) => sum + run.pages, 0);

/** A database and three queries, kept as a plain list of runs beside the real thing. */
class Model {
  runs: Run[] = [];
  readonly database: number;
  readonly queries: { owner: number; peak: number }[];

  constructor(
    readonly databaseLimit: number,
    readonly queryLimit: number,
  ) {
    this.database = memory.openOwner(databaseLimit * PAGE_BYTES);
    this.queries = [this.openQuery(), this.openQuery(), this.openQuery()];
  }

  openQuery() {
    return { owner: memory.openOwner(this.queryLimit * PAGE_BYTES, this.database), peak: 0 };
  }

  held(owner: number) {
    return pagesOf(this.runs.filter((run) => run.owner === owner));
  }

  allocate(index: number, bytes: number, method: 'allocate' | 'allocateLasting') {
    const query = this.queries[index];
    const { owner } = query;
    const pages = Math.ceil(bytes / PAGE_BYTES) || 1;
    if (this.held(owner) + pages > this.queryLimit || pagesOf(this.runs) + pages > this.databaseLimit) {
      expect(() => memory[method](owner, bytes)).toThrow(OUT_OF_MEMORY);
      return;
    }
    const address = memory[method](owner, bytes);
    expect(address % PAGE_BYTES).toBe(0);
    expect(address >= 2 ** 31).toBe(method === 'allocateLasting');
    this.runs.push({ owner, address, pages });
    query.peak = Math.max(query.peak, this.held(owner));
  }

  free(choice: number) {
    // As generated code passes it: negative above 2 GiB.
    for (const { address } of this.runs.splice(choice % this.runs.length, 1)) memory.free(address | 0);
  }

  bequeath(choice: number) {
    const run = this.runs[choice % this.runs.length];
    if (run === undefined || run.owner === this.database) return;
    memory.bequeath(run.address);
    run.owner = this.database;
  }

  replaceQuery(index: number) {
    const { owner } = this.queries[index];
    memory.closeOwner(owner);
    this.runs = this.runs.filter((run) => run.owner !== owner);
    this.queries[index] = this.openQuery();
  }

  check() {
    let end = 0;
    for (const { address, pages } of this.runs.toSorted((a, b) => a.address - b.address)) {
      if (address < end) expect.fail(`The run at ${address} overlaps the one before`);
      end = address + pages * PAGE_BYTES;
    }
    expect(end).toBeLessThan(ARENA_BYTES);
    expect(memory.heldBytes(this.database)).toBe(pagesOf(this.runs) * PAGE_BYTES);
    expect(this.queries.map(({ owner }) => [memory.heldBytes(owner), memory.peakBytes(owner)])).toEqual(
      this.queries.map(({ owner, peak }) => [this.held(owner) * PAGE_BYTES, peak * PAGE_BYTES]),
    );
  }
}

function withOwner(use: (owner: number) => void) {
  const owner = memory.openOwner(ARENA_BYTES);
  try {
    use(owner);
  } finally {
    memory.closeOwner(owner);
  }
}

describe('the arena', () => {
  const move = fc.record({
    kind: fc.constantFrom('allocate', 'allocate', 'allocateLasting', 'free', 'bequeath', 'close'),
    query: fc.nat(2),
    choice: fc.nat(100),
    bytes: fc.tuple(fc.nat(9), fc.nat(1)).map(([pages, extra]) => pages * PAGE_BYTES + extra),
  });

  test('keeps runs apart and accounts for every page, whatever its owners do', () => {
    const moves = fc.array(move, { maxLength: 50, size: 'max' });
    const property = fc.property(fc.nat(80), fc.nat(40), moves, (databaseLimit, queryLimit, script) => {
      const model = new Model(databaseLimit, queryLimit);
      try {
        for (const { kind, query, choice, bytes } of script) {
          if (kind === 'free' || kind === 'bequeath') model[kind](choice);
          else if (kind === 'close') model.replaceQuery(query);
          else model.allocate(query, bytes, kind);
          model.check();
        }
        expect(memory.pagesInUse()).toBe(pagesOf(model.runs));
      } finally {
        for (const { owner } of model.queries) memory.closeOwner(owner);
        const left = [memory.pagesInUse(), memory.heldBytes(model.database) / PAGE_BYTES];
        memory.closeOwner(model.database);
        expect(left).toEqual([model.held(model.database), model.held(model.database)]);
      }
      expect(memory.pagesInUse()).toBe(0);
    });
    fc.assert(property, SEEDED);
  });

  test('hands out a run that crosses 2 GiB, and charges nothing for one that has no room', () => {
    withOwner((owner) => {
      memory.allocate(owner, 3 * 2 ** 30);
      expect(() => memory.allocate(owner, 2 ** 30)).toThrow(/arena has no room/);
      expect(() => memory.allocateLasting(owner, 2 ** 30)).toThrow(/arena has no room/);
      expect(memory.heldBytes(owner)).toBe(3 * 2 ** 30);
      const high = memory.allocate(owner, 100);
      expect(high).toBeGreaterThan(3 * 2 ** 30);
      memory.slice(high | 0, 5).write('hello');
      expect(memory.text(high | 0, 5)).toBe('hello');
    });
  });

  test('refuses to free a run twice', () => {
    withOwner((owner) => {
      const address = memory.allocate(owner, 1);
      memory.free(address);
      expect(() => memory.free(address)).toThrow(/freed twice/);
    });
  });

  /** Runs `interrupt` before the nth atomic write from now, where another thread could step in. */
  function beforeWrite(nth: number, interrupt: () => void) {
    let writes = 0;
    for (const name of ['add', 'sub', 'store', 'compareExchange'] as const) {
      const original = Atomics[name];
      vi.spyOn(Atomics, name).mockImplementation((...args) => {
        if (writes++ === nth) interrupt();
        return Reflect.apply(original, Atomics, args);
      });
    }
  }

  const EVERY_WRITE = Array.from({ length: 20 }, (_, nth) => nth);

  test('loses no page and no quota, wherever a thread dies', () => {
    withOwner((database) => {
      memory.allocateLasting(database, 2 * PAGE_BYTES);
      for (const nth of EVERY_WRITE) {
        const query = memory.openOwner(ARENA_BYTES, database);
        beforeWrite(nth, () => expect.fail('dead'));
        const live = () => {
          memory.free(memory.allocate(query, 3 * PAGE_BYTES));
          for (;;) memory.allocateLasting(query, 1);
        };
        expect(live).toThrow('dead');
        vi.restoreAllMocks();
        memory.closeOwner(query);
        expect([memory.pagesInUse(), memory.heldBytes(database)]).toEqual([2, 2 * PAGE_BYTES]);
      }
    });
  });

  test('gives two racing threads different pages', () => {
    for (const nth of EVERY_WRITE.slice(0, 6)) {
      withOwner((owner) => {
        let rival = 0;
        beforeWrite(nth, () => (rival = memory.allocate(owner, PAGE_BYTES)));
        const address = memory.allocate(owner, 3 * PAGE_BYTES);
        vi.restoreAllMocks();
        expect(rival).toBeGreaterThan(0);
        expect(rival < address || rival >= address + 3 * PAGE_BYTES).toBe(true);
        expect(memory.pagesInUse()).toBe(4);
      });
    }
  });

  test('does not let a request that is refused fail one that fits', () => {
    for (const nth of EVERY_WRITE.slice(0, 4)) {
      const database = memory.openOwner(10 * PAGE_BYTES);
      const [greedy, modest] = [0, 1].map(() => memory.openOwner(ARENA_BYTES, database));
      memory.allocate(modest, 5 * PAGE_BYTES);
      beforeWrite(nth, () => expect(() => memory.allocate(modest, 1)).not.toThrow());
      expect(() => memory.allocate(greedy, 8 * PAGE_BYTES)).toThrow(OUT_OF_MEMORY);
      vi.restoreAllMocks();
      for (const owner of [greedy, modest, database]) memory.closeOwner(owner);
    }
  });
});

describe.each([
  ['low', 0],
  ['above 2 GiB', 2 ** 31],
])('a workspace and its heap, %s', (_, filler) => {
  test('never overwrite what they handed out, and give it all back', () => {
    const size = fc.oneof(fc.nat(40), fc.nat(10_000), fc.nat(3 * PAGE_BYTES));
    const kind = fc.constantFrom('heap', 'heap', 'heap', 'reserve', 'reserve', 'rewind', 'empty');
    const script = fc.array(fc.tuple(kind, size), { maxLength: 25, size: 'max' });
    withOwner((owner) => {
      memory.allocate(owner, filler);
      const before = memory.heldBytes(owner);
      const property = fc.property(script, (moves) => {
        const workspace = new Workspace(owner);
        const heap = workspace.heap();
        let pieces: { kind: string; piece: Buffer; mark: number }[] = [];
        for (const [mark, [kind, bytes]] of moves.entries()) {
          if (kind === 'rewind' || kind === 'empty') {
            (kind === 'rewind' ? rewindHeap : freeHeap)(heap);
            pieces = pieces.filter((piece) => piece.kind === 'reserve');
            continue;
          }
          const address = kind === 'heap' ? allocateInHeap(heap, bytes) : workspace.reserve(bytes);
          if (kind === 'reserve') expect(address % 16).toBe(0);
          if (bytes > 0) expect(address).toBeGreaterThan(filler);
          // Generated code may write up to 16 bytes past a piece of the heap.
          if (kind === 'heap' && bytes > 0) memory.slice(address + bytes, 16).fill(255);
          pieces.push({ kind, mark, piece: memory.slice(address, bytes).fill(mark) });
        }
        const spoilt = pieces.filter(({ piece, mark }) => !piece.equals(Buffer.alloc(piece.length, mark)));
        workspace.close();
        expect(spoilt.map(({ mark }) => mark)).toEqual([]);
        expect(memory.heldBytes(owner)).toBe(before);
      });
      fc.assert(property, SEEDED);
    });
  });
});
