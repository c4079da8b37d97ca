FROM node:22-bookworm-slim AS pages
WORKDIR /source/frontend
COPY frontend/package.json frontend/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY frontend/ ./
RUN npm run build

# PyPI's torch carries its own CUDA libraries, so one image serves CPU and GPU workers.
FROM python:3.11-slim-bookworm
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
RUN pip install --no-cache-dir --constraint constraints.txt torch torchvision
COPY scripts/ scripts/
COPY alembic/ alembic/
COPY backend/ backend/
COPY worker/ worker/
COPY --from=pages /source/backend/pathal/static backend/pathal/static
RUN HATCH_BUILD_NO_HOOKS=true pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 1000 --create-home pathal \
    && install --directory --owner pathal --mode 700 /data

USER pathal
WORKDIR /data
ENV PATHAL_HOME=/data HF_HOME=/data/weights
EXPOSE 8000
ENTRYPOINT ["pathal"]
CMD ["serve", "--host", "0.0.0.0"]
