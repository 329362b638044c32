/** Tells a file's format from its name, or from its first bytes. */
import { FILE_FORMATS, type FileFormat } from '../../operators/index.ts';

export function extensionOf(path: string): string {
  const name = /^https?:/i.test(path) ? path.replace(/[?#].*/s, '') : path;
  return /\.([^./\\]+?)(\.(gz|zst))?$/i.exec(name)?.[1].toLowerCase() ?? '';
}

export function formatOfPath(path: string): FileFormat | undefined {
  const extension = extensionOf(path);
  return FILE_FORMATS.find(({ extensions, looseExtensions = [] }) =>
    [...extensions, ...looseExtensions].includes(extension),
  );
}

export function formatOfContent(head: Buffer): FileFormat {
  const text = head.toString('latin1');
  return FILE_FORMATS.find(({ beginning }) => beginning?.test(text)) ?? FILE_FORMATS[0];
}
