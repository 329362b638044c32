/** No build of DuckDB on npm has TPC-DS's generator inside. conda-forge's Python package does. */
import { execFileSync, spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { type GeneratedData, generatedData } from './generated-data.ts';

const PACKAGE = 'python-duckdb=1.1.3';
const ENVIRONMENT = resolve('.cache', PACKAGE.replace('=', '-'));
const PYTHON = join(ENVIRONMENT, process.platform === 'win32' ? 'python.exe' : 'bin/python');

export function tpcdsData(scale: number): Promise<GeneratedData> {
  return generatedData('tpcds', scale, runGenerator);
}

function runGenerator(scale: number, folder: string): void {
  // An interrupted installation may have left a Python without the package.
  if (spawnSync(PYTHON, ['-c', 'import duckdb']).status !== 0) install();
  execFileSync(PYTHON, ['bench/tpcds-generator.py', String(scale), folder], { stdio: 'inherit' });
}

function install(): void {
  console.log(`Installing ${PACKAGE} from conda-forge into ${ENVIRONMENT}`);
  const options = [
    '--yes',
    '--quiet',
    '--prefix',
    ENVIRONMENT,
    '--override-channels',
    '--channel',
    'conda-forge',
  ];
  const { status, error } = spawnSync('micromamba', ['create', ...options, PACKAGE], { stdio: 'inherit' });
  if (error !== undefined)
    throw new Error(`Making TPC-DS's data needs micromamba on the PATH (${error.message})`);
  if (status !== 0) throw new Error(`micromamba could not install ${PACKAGE}`);
}
