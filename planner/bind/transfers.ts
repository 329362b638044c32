/** EXPORT, IMPORT and PUBLISH DATABASE. */
import type { TransferDatabase } from '../sql/commands.ts';
import { notSupported } from '../sql/errors.ts';
import { callFunction } from './calls.ts';
import { type Context, invalid } from './context.ts';
import { bindFile } from './copy.ts';
import type { Transfer } from './statement.ts';

export function bindTransfer(context: Context, statement: TransferDatabase): Transfer {
  const { verb, at } = statement;
  const what = `${verb.toUpperCase()} DATABASE`;
  const { path, options } = bindFile(context, statement, what, 'folder');
  let location: string | undefined;
  for (const [name, given] of options) {
    const value = 'value' in given ? given.value : undefined;
    if (verb === 'import' || (name !== 'format' && name !== 'location'))
      throw invalid(`${what} has no option "${name}"`, at);
    if (typeof value !== 'string' || value === '') throw invalid(`${name.toUpperCase()} must be a text`, at);
    if (name === 'location') location = value;
    else if (value.toLowerCase() !== 'parquet')
      throw notSupported(`${what} in a format other than Parquet`, at);
  }
  return {
    kind: 'transfer',
    verb,
    path,
    location,
    call: (name, args) => callFunction(context, name, args, at),
  };
}
