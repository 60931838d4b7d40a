-- mysql -u root < plugins/barcodes/seed.sql
SET NAMES utf8mb4;
CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;
CREATE DATABASE IF NOT EXISTS catalogue CHARACTER SET utf8mb4;

CREATE TABLE shop.barcodes (
    code VARCHAR(14) PRIMARY KEY,
    name VARCHAR(200) NOT NULL,
    brand VARCHAR(100),
    category VARCHAR(100),
    spec VARCHAR(50),
    unit VARCHAR(10),
    price DECIMAL(10, 2),
    grams INT,
    maker VARCHAR(200),
    origin VARCHAR(50),
    image VARCHAR(500),
    on_sale TINYINT(1) NOT NULL DEFAULT 1,
    listed DATE,
    updated_at DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP
) CHARACTER SET utf8mb4;

INSERT INTO shop.barcodes VALUES
    ('2000000000015', '  茉莉花茶　礼盒 ', '示例', '茶叶', '250g', '盒', 68.00, 250, '示例茶厂', '福建',
     'https://images.example/1.jpg', 1, '2023-03-01', '2024-01-02 08:00:00'),
    ('2000000000022', 'Silk  scarf, "Dawn" 🌅', 'N/A', 'Clothing', '90 × 90 cm', 'pc', 199.90, 0, '', '浙江',
     NULL, 1, '2023-05-20', '2024-01-02 08:00:00'),
    ('020000000008', '生抽', '无', '调味品', '500ml', '瓶', 0.00, 620, '示例酱园', '广东',
     '-', 0, NULL, NULL),
    ('2000000000039', 'Notebook', NULL, 'Stationery', 'A5', 'pc', 12.50, 180, NULL, NULL,
     NULL, 1, '2024-01-01', '2024-01-03 09:30:00'),
    ('2000000000040', 'A mistyped code', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
     NULL, 1, NULL, '2024-01-03 09:30:00');
