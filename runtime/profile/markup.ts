/** HTML and SVG in which whatever is put into a template stays text, unless it is itself such a template. */
type Part = Markup | string | number | false | undefined | readonly Part[];

export class Markup {
  constructor(readonly source: string) {}
}

export function markup(literals: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(
    literals.map((literal, at) => literal.replace(/\n\s+/g, '\n') + sourceOf(parts[at])).join(''),
  );
}

function sourceOf(part: Part): string {
  if (part === undefined || part === false) return '';
  if (part instanceof Markup) return part.source;
  if (typeof part === 'number') return String(Math.round(part * 100) / 100);
  if (typeof part === 'string')
    return part.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
  return part.map(sourceOf).join('');
}
