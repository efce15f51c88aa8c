export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

export const MARKUP_FLOW = {
  name: `flow ${MARKUP}`,
  description: `about ${MARKUP}`,
  steps: [
    { name: `step ${MARKUP}`, module: 'work', operation: 'refuse', input: { message: '${text}' } },
  ],
};
