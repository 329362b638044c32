import { readdirSync, readFileSync } from 'node:fs';

export interface Block {
  readonly language: string;
  readonly code: string;
}

/** The pages in docs/functions/ are written from definitions, whose examples `test/functions/reference.test.ts` runs. */
export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

const FENCED = /^( *)```(\w*)\n(.*?)^\1```/gms;

export function blocksIn(page: string): Block[] {
  return Array.from(readFileSync(page, 'utf8').matchAll(FENCED), ([, , language, code]) => ({
    language,
    code,
  }));
}

export function proseOf(page: string): string {
  return readFileSync(page, 'utf8').replace(FENCED, '');
}
