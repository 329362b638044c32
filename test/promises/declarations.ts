/** The declarations that a package's entry point leads to, as one line for each member. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

interface Module {
  /** By name: each of its top-level statements, such as the overloads of a function. */
  readonly declared: Map<string, string[]>;
  /** By name: the file that it is imported or passed on from. */
  readonly sources: Map<string, string>;
  readonly passedOn: string[];
  readonly exported: string[];
}

const DECLARATION =
  /^(?:export )?(?:declare )?(?:abstract )?(?:interface|class|type|function|const|var|namespace) (\w+)/;
const modules = new Map<string, Module>();

/** TypeScript begins each statement in the first column, and indents its members by four. */
function moduleAt(path: string): Module {
  const module = modules.get(path) ?? { declared: new Map(), sources: new Map(), passedOn: [], exported: [] };
  if (modules.has(path)) return module;
  modules.set(path, module);
  const text = readFileSync(path, 'utf8').replace(/^ *\/\*\*[^]*?\*\/\n/gm, '');
  for (const statement of text.split(/\n(?=[a-z])/)) {
    const isExport = statement.startsWith('export');
    const name = DECLARATION.exec(statement)?.[1];
    const [, names, from] = /^\w+ (?:type )?(\*|\{[^}]*\}) from '(\.[^']*)\.[jt]s'/.exec(statement) ?? [];
    const listed = name === undefined ? (names?.match(/\w+(?=,| \})/g) ?? []) : [name];
    if (isExport) module.exported.push(...listed);
    if (name !== undefined) module.declared.set(name, [...(module.declared.get(name) ?? []), statement]);
    else if (names === '*') module.passedOn.push(join(dirname(path), `${from}.d.ts`));
    else for (const each of listed) module.sources.set(each, join(dirname(path), `${from}.d.ts`));
  }
  return module;
}

function find(path: string, name: string): { path: string; statements: string[] } | undefined {
  const { declared, sources, passedOn } = moduleAt(path);
  if (declared.has(name)) return { path, statements: declared.get(name) };
  const places = sources.has(name) ? [sources.get(name)] : passedOn;
  return places.map((place) => find(place, name)).find(Boolean);
}

function linesOf(statement: string, name: string): string[] {
  const plain = statement.replace(/^(export )?(declare )?/, '').trim();
  const flat = (text: string) => text.replace(/\s+/g, ' ').replace(/;$/, '');
  const words = /^type \w+ = ('[^']*'(?: \| '[^']*')+);$/.exec(plain)?.[1];
  if (words !== undefined) return words.split(' | ').map((word) => `${name} includes ${word}`);
  if (!/^(interface|class|namespace) /.test(plain)) return [flat(plain)];
  const [head, ...members] = plain.replace(/\n\}$/, '').split(/\n {4}(?=[^ }])/);
  const shown = members.filter((member) => !/^(private|protected|#)/.test(member));
  return [head.replace(/ \{$/, ''), ...shown.map((member) => `${name} { ${flat(member)} }`)];
}

export function declarationsFrom(entry: string, specifier: string): string[] {
  const { exported } = moduleAt(entry);
  const lines = exported.map((name) => `${specifier} exports ${name}`);
  const seen = new Set<string>();
  const visit = (from: string, name: string) => {
    const found = find(from, name);
    if (found === undefined || seen.has(found.path + name)) return;
    seen.add(found.path + name);
    const own = found.statements.flatMap((statement) => linesOf(statement, name));
    lines.push(...own);
    const code = own.join('\n').replace(/'[^']*'/g, '');
    for (const [used] of code.matchAll(/(?<=typeof )\w+|\b[A-Z]\w*\b(?!\??:)/g)) visit(found.path, used);
  };
  for (const name of exported) visit(entry, name);
  return lines;
}
