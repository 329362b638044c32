import type { Expr } from '../../../planner/index.ts';
import { unpack } from '../../values/index.ts';
import { constantText } from '../overloads.ts';

export function isListOfText({ type }: Expr): boolean {
  return type.kind === 'list' && ['varchar', 'null'].includes(type.element.kind);
}

/** The strings of `['a', 'b']`, before or after it is folded. Undefined unless all are constant and not NULL. */
export function constantTexts(list: Expr): string[] | undefined {
  let elements: unknown;
  if (list.kind === 'constant') elements = unpack(list.value, list.type);
  else if (list.kind === 'call' && list.fn.name === 'list_value') elements = list.args.map(constantText);
  return Array.isArray(elements) && elements.every((text) => typeof text === 'string') ? elements : undefined;
}
