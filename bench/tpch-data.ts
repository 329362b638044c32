import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { type GeneratedData, generatedData } from './generated-data.ts';

export function tpchData(scale: number): Promise<GeneratedData> {
  return generatedData('tpch', scale, runGenerator);
}

function runGenerator(scale: number, folder: string): void {
  const program = join(folder, 'generator.mjs');
  buildSync({ entryPoints: ['bench/tpch-generator.ts'], outfile: program, format: 'esm' });
  execFileSync(process.execPath, [program, String(scale), folder], { stdio: 'inherit' });
}
