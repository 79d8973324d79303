/** A text that occurs nowhere else, and that survives as a body, a span's name or a metric's name in any format. */
export const mark = () => `mark${crypto.randomUUID().replaceAll('-', '')}`;
