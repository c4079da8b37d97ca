import "swagger-ui-dist/swagger-ui.css";
import SwaggerUI from "swagger-ui-dist/swagger-ui-bundle.js";

// The validator is a badge that would send the specification's address to another host.
SwaggerUI({ dom_id: "#root", url: "/api/v1/openapi.json", validatorUrl: null });
