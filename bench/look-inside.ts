import type { Database } from 'bobbin-sql';
import { compiledModule } from 'bobbin-sql/inspect';

/** The stage graph, with each operator's rows and time. */
export async function printProfile(db: Database, query: string): Promise<void> {
  const { rows } = await db.query<{ plan: string }>(`EXPLAIN ANALYZE ${query}`);
  console.log(`\n${rows.map(({ plan }) => plan).join('\n')}\n`);
}

/** The query's WebAssembly module as text. */
export async function printDisassembly(db: Database, query: string): Promise<void> {
  const { default: loadWabt } = await import('wabt');
  const wabt = await loadWabt();
  const features = { threads: true, simd: true, bulk_memory: true, multi_value: true };
  const module = wabt.readWasm(await compiledModule(db, query), { readDebugNames: true, ...features });
  try {
    module.generateNames();
    module.applyNames();
    console.log(`\n${module.toText({ foldExprs: true, inlineExport: true })}`);
  } finally {
    module.destroy();
  }
}
