declare module 'cloudflare:sockets' {
  export const connect: import('../../component/component.ts').Dial;
}

declare module '*.yaml' {
  const text: string;
  export default text;
}
