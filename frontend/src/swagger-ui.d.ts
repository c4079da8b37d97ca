declare module "swagger-ui-dist/swagger-ui-bundle.js" {
  export default function SwaggerUI(options: {
    dom_id: string;
    url: string;
    validatorUrl: null;
  }): void;
}
