/** File paths and URLs, as text. Nothing here looks at a file. */
import { sep } from 'node:path';
import { listOf, SqlError, VARCHAR } from '../../../planner/index.ts';
import { quoteValue } from '../casts/index.ts';
import { CAN_FAIL, type Overload, scalar } from '../overloads.ts';
import { inJavaScript, textInJavaScript } from '../in-javascript.ts';

const SEPARATORS = new Map([
  ['forward_slash', /\//],
  ['backslash', /\\/],
  ['system', sep === '/' ? /\// : /\\/],
]);

function fieldsOf(path: string, separator = 'both_slash'): string[] {
  return path.split(SEPARATORS.get(separator) ?? /[/\\]/);
}

/** A leading separator is a component too. */
function components(path: string, separator?: string): string[] {
  const [first, ...rest] = fieldsOf(path, separator);
  return [first || path.slice(0, 1), ...rest].filter(Boolean);
}

function topFolder(path: string, separator?: string): string {
  return fieldsOf(path, separator).length > 1 ? components(path, separator)[0] : '';
}

function fileName(path: string, dropsExtension: boolean, separator?: string): string {
  const name = fieldsOf(path, separator).at(-1) ?? '';
  return dropsExtension && name.includes('.') ? name.slice(0, name.lastIndexOf('.')) : name;
}

function folderPath(path: string, separator?: string): string {
  const { length } = fileName(path, false, separator);
  return path.length === 1 && length === 0 ? path : path.slice(0, -length - 1);
}

function withSeparator(name: string, compute: (path: string, separator?: string) => string): Overload[] {
  return [textInJavaScript(name, 1, compute), textInJavaScript(name, 2, compute)];
}

export function urlEncode(text: string): string {
  return encodeURIComponent(text).replaceAll(
    /[!'()*]/g,
    (symbol) => `%${symbol.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function urlDecode(text: string): string {
  try {
    return text.replaceAll(/(%[\da-f]{2})+/gi, (escapes) => decodeURIComponent(escapes));
  } catch {
    throw new SqlError('DATA_ERROR', `The escapes in ${quoteValue(text)} are not UTF-8`);
  }
}

export const PATH_FUNCTIONS = [
  scalar(
    'parse_path',
    [
      inJavaScript('parse_path', ['VARCHAR'], listOf(VARCHAR), components),
      inJavaScript('parse_path', ['VARCHAR', 'VARCHAR'], listOf(VARCHAR), components),
    ],
    {
      about: 'The list of the folders and the file. A leading separator is its first element.',
      example: ["parse_path('/data/2024/jan.csv')", '[/, data, 2024, jan.csv]'],
    },
  ),
  scalar('parse_dirname', withSeparator('parse_dirname', topFolder), {
    about: 'The outermost folder.',
    example: ["parse_dirname('data/2024/jan.csv')", 'data'],
  }),
  scalar('parse_dirpath', withSeparator('parse_dirpath', folderPath), {
    about: 'Everything before the last separator.',
    example: ["parse_dirpath('data/2024/jan.csv')", 'data/2024'],
  }),
  scalar(
    'parse_filename',
    [
      ...withSeparator('parse_filename', (path, separator) => fileName(path, false, separator)),
      inJavaScript('parse_filename', ['VARCHAR', 'BOOLEAN'], VARCHAR, fileName),
      inJavaScript('parse_filename', ['VARCHAR', 'BOOLEAN', 'VARCHAR'], VARCHAR, fileName),
    ],
    {
      about: 'Everything after the last separator. With `true`, the extension is dropped.',
      example: ["parse_filename('data/2024/jan.csv', true)", 'jan'],
    },
  ),
  scalar('url_encode', [textInJavaScript('url_encode', 1, urlEncode)], {
    about: 'Writes every byte but letters, digits and `-._~` as `%XX`.',
    example: ["url_encode('a b/é')", 'a%20b%2F%C3%A9'],
  }),
  scalar('url_decode', [textInJavaScript('url_decode', 1, urlDecode)], {
    ...CAN_FAIL,
    about: 'Reads each `%XX` as a byte. A `+` stays as it is.',
    example: ["url_decode('a%20b%2F%C3%A9')", 'a b/é'],
  }),
];
